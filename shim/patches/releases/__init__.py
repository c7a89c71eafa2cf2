"""A tokenizer behaves the same on 4.x and on 5.x."""
