"""Uses published packages as their documentation shows. It never imports the shim.

`programs.py NAME` calls `run_NAME`, and prints the resulting numbers as JSON.
"""

import json
import sys
import tempfile

BERT = "google-bert/bert-base-uncased"


def run_bert_score(model_name=BERT):
    from bert_score import score

    texts = ["a cat sat", ""], ["the cat sat", "a dog"]
    return score(*texts, model_type=model_name, num_layers=5)[2].tolist()


def run_bert_score_with_roberta():
    return run_bert_score("FacebookAI/roberta-base")


def run_flag_embedding():
    from FlagEmbedding import FlagReranker

    answers = "A panda is a bear from China.", "Rain fell all day.", ""
    reranker = FlagReranker("cross-encoder/ms-marco-MiniLM-L6-v2")
    return reranker.compute_score([["what is a panda", answer] for answer in answers])


def run_flair():
    from flair.data import Sentence
    from flair.embeddings import TransformerWordEmbeddings

    # On 5.x, BERT's tokenizer is an instance of LayoutLM's, for which flair requires boxes.
    embeddings = TransformerWordEmbeddings("FacebookAI/roberta-base", use_context=True)
    (sentence,) = embeddings.embed(Sentence("The grass is unbelievably green ."))
    return [token.embedding[0].item() for token in sentence]


def run_spacy_transformers():
    import spacy

    nlp = spacy.blank("en")
    nlp.add_pipe("transformer", config={"model": {"name": BERT}})
    nlp.initialize()
    return nlp("The grass is green.")._.trf_data.tensors[0][0, :, 0].tolist()


def run_setfit():
    import datasets
    import transformers
    from sentence_transformers import SentenceTransformer
    from setfit import SetFitModel, Trainer, TrainingArguments

    transformers.set_seed(0)
    rows = {"text": ["great film", "loved it", "awful film", "hated it"], "label": [1, 1, 0, 0]}
    with tempfile.TemporaryDirectory() as output_directory:
        # Given a model name, setfit fails on an error that huggingface_hub 1.x raises.
        SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2").save(output_directory)
        model = SetFitModel.from_pretrained(output_directory)
        arguments = TrainingArguments(
            output_directory, batch_size=4, report_to="none", save_strategy="no"
        )
        Trainer(model, arguments, train_dataset=datasets.Dataset.from_dict(rows)).train()
    return model.predict(["a great one", "an awful one"]).tolist()


def run_lm_eval():
    from lm_eval.api.instance import Instance
    from lm_eval.models.huggingface import HFLM

    model = HFLM("distilbert/distilgpt2", device="cpu", batch_size=2)
    pairs = ("The sky is", " blue"), ("Two and two make", " four")
    requests = [Instance("loglikelihood", {}, pair, index) for index, pair in enumerate(pairs)]
    return [likelihood for likelihood, _ in model.loglikelihood(requests)]


def run_sentence_transformers():
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
    with tempfile.TemporaryDirectory() as output_directory:
        model.save(output_directory)
        return (
            SentenceTransformer(output_directory).encode(["a cat sat", "", "x =  1"])[:, 0].tolist()
        )


def run_trl_with_peft():
    import datasets
    import peft
    import transformers
    import trl

    transformers.set_seed(0)
    rows = [{"prompt": f"Count to {word}:", "completion": " one, two"} for word in ("two", "ten")]
    with tempfile.TemporaryDirectory() as output_directory:
        options = {"max_steps": 3, "use_cpu": True, "bf16": False, "learning_rate": 0.01}
        trainer = trl.SFTTrainer(
            "distilbert/distilgpt2",
            trl.SFTConfig(output_directory, report_to=[], **options),
            train_dataset=datasets.Dataset.from_list(rows),
            peft_config=peft.LoraConfig(task_type="CAUSAL_LM"),
        )
        return [trainer.train().training_loss]


if __name__ == "__main__":
    run_program = globals()[f"run_{sys.argv[1]}"]
    print(json.dumps([float(value) for value in run_program()]))
