"""Tiny BERT, XLM-R and GPT-2 models with tokenizers of their own kinds, and their plain use."""

import re

import numpy as np
import torch
import transformers

TEXT = [
    "Кошка спит на столе, а собака спит под столом.",
    "Вчера кошка уехала в Париж.",
    "Ёж любит Рим, и Рим любит ежа.",
    "Собака и кошка видели Нью Йорк (давно).",
    "Франция и Италия далеко, США ещё дальше.",
]
SHAPE = {"hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2}
POSITIONS = 66


def build(kind, folder):
    # Large initial weights make every layer, and every context, matter.
    shape = SHAPE | {"max_position_embeddings": POSITIONS, "initializer_range": 0.3}
    blank, size, config = {
        "bert": (transformers.BertTokenizer(do_lower_case=False), 110, transformers.BertConfig),
        "xlmr": (transformers.XLMRobertaTokenizer(), 70, transformers.XLMRobertaConfig),
        "gpt2": (transformers.GPT2Tokenizer(), 310, transformers.GPT2Config),
    }[kind]
    tokenizer = blank.train_new_from_iterator(TEXT * 3, size, show_progress=False)
    shape |= {"bos_token_id": 0, "eos_token_id": 0} if kind == "gpt2" else {"intermediate_size": 32}
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config(vocab_size=len(tokenizer), **shape)).save_pretrained(
        folder
    )
    tokenizer.save_pretrained(folder)
    return folder


class Plain:
    """One text at a time through the whole model."""

    def __init__(self, source):
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(source)
        self.model = transformers.AutoModel.from_pretrained(source).eval()

    def states(self, ids):
        """(layers, tokens, dim)"""
        with torch.no_grad():
            output = self.model(input_ids=torch.tensor([ids]), output_hidden_states=True)
        return np.stack([state[0].numpy() for state in output.hidden_states])

    def alone(self, text):
        """The states of the text's own tokens."""
        tokens = self.tokenizer(text, return_special_tokens_mask=True)
        return self.states(tokens.input_ids)[:, np.array(tokens.special_tokens_mask) == 0]

    def within(self, sentence, written):
        """The mean over the tokens that a word's first occurrence adds to what is before it."""
        before = sentence[: re.search(rf"\b{written}\b", sentence).start()]
        first, stop = (
            len(self.tokenizer.tokenize(text)) if text else 0
            for text in (before.rstrip(), before + written)
        )
        return self.alone(sentence)[:, first:stop].mean(axis=1)
