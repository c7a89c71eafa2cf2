"""Recognition of `try` statements and version tests. Every tested version is between 1 and 99."""

from .support import assert_expected_findings


def test_try_must_recover_from_the_error(tmp_path):
    source = """
        import contextlib, sys, transformers
        try: from transformers import A  # guarded: A
        except (OSError, ImportError): A = None
        try: import transformers.b  # guarded: transformers.b
        except ModuleNotFoundError: pass
        try: from transformers import C  # broken: C
        except ModuleNotFoundError: pass
        try: transformers.D  # broken: D
        except ImportError: pass
        try: transformers.set_seed(e=1)  # guarded: e
        except: pass
        try: from transformers import F  # broken: F
        except ImportError: raise RuntimeError("install transformers")
        try: from transformers import G  # broken: G
        except ImportError: sys.exit(1)
        with contextlib.suppress(AttributeError): transformers.H  # guarded: H
        try:
            def deferred(): return transformers.I  # broken: I
        except Exception: pass
    """
    assert_expected_findings(tmp_path, source)


def test_fallback_is_broken_only_if_it_runs(tmp_path):
    source = """
        import transformers
        try: from transformers import BatchEncoding
        except ImportError: from transformers import A  # guarded: A
        else: transformers.B  # broken: B
        try: from transformers import C  # guarded: C
        except ImportError: from transformers import D  # broken: D
        else: transformers.E  # guarded: E
        try: train()
        except KeyboardInterrupt: transformers.F  # broken: F
    """
    assert_expected_findings(tmp_path, source)


def test_version_comparison_is_evaluated(tmp_path):
    source = """
        import importlib.metadata, torch, transformers
        from packaging import version
        installed = version.parse(importlib.metadata.version("transformers"))
        IS_NEW = version.parse(transformers.__version__) >= version.parse("1.0")
        if IS_NEW: transformers.A  # broken: A
        else: transformers.B  # guarded: B
        if not IS_NEW and option: transformers.C  # guarded: C
        if not IS_NEW or option: transformers.D  # broken: D
        if version.parse("1") < installed < version.parse("2"): transformers.E  # guarded: E
        transformers.F if installed > version.parse("99") else None  # guarded: F
        IS_NEW or transformers.G  # guarded: G
        if version.parse(torch.__version__) < version.parse("1"): transformers.H  # broken: H
        def return_early():
            if IS_NEW:
                return
            transformers.I  # guarded: I
        if IS_NEW:
            raise ImportError("this program needs an older transformers")
        transformers.J  # broken: J
    """
    assert_expected_findings(tmp_path, source)


def test_feature_tests_and_flags(tmp_path):
    sources = {
        "compat.py": """
            import inspect, transformers
            try:
                from transformers import A  # guarded: A
                HAS_A = True
            except ImportError:
                HAS_A = False
            try:
                import wandb
                HAS_WANDB = True
            except ImportError:
                HAS_WANDB = False
            PARAMETERS = inspect.signature(transformers.set_seed).parameters
            def is_old(): return transformers.__version__.startswith("1.")
        """,
        "job.py": """
            import compat, transformers
            from compat import HAS_A, HAS_WANDB, PARAMETERS, is_old
            from diffusers.utils import is_transformers_available, is_transformers_version
            if HAS_A: transformers.B  # guarded: B
            if HAS_WANDB: transformers.C  # broken: C
            if "d" in PARAMETERS: transformers.set_seed(d=1)  # guarded: d
            if is_old(): transformers.E  # guarded: E
            if compat.is_old(): transformers.F  # guarded: F
            if is_transformers_version("<", "2"): transformers.G  # guarded: G
            if is_transformers_available(): transformers.H  # broken: H
            if hasattr(transformers, "I"): transformers.I  # guarded: I
            if optimizer_name == "J": transformers.J  # broken: J
            if hasattr(model, "module"): transformers.K  # broken: K
            state = transformers.TrainerState()
            state.epoch if hasattr(state, "epoch") else state.l  # guarded: l
        """,
    }
    assert_expected_findings(tmp_path, sources)


def test_function_is_guarded_only_if_all_its_callers_test_the_version(tmp_path):
    source = """
        import transformers
        def only_old(): transformers.A  # guarded: A
        def call_only_old(): only_old()
        def always(): transformers.B  # broken: B
        def recursive(): recursive(), transformers.C  # broken: C
        def main(): transformers.D  # broken: D
        if transformers.__version__ < "2": call_only_old(), always()
        always()
        try: main()
        except Exception: pass
        class Callback(Base):
            def log(self):
                transformers.E  # broken: E
                if transformers.__version__ < "2": super().log()
    """
    assert_expected_findings(tmp_path, source)


def test_code_for_type_checkers_does_not_run(tmp_path):
    source = """
        from __future__ import annotations
        import typing, transformers
        if typing.TYPE_CHECKING: from transformers import A  # guarded: A
        else: from transformers import B  # broken: B
        def annotated(value: transformers.C = transformers.D): pass  # guarded: C # broken: D
    """
    assert_expected_findings(tmp_path, source)
