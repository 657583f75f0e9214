"""Words' vectors in their sentences, at several layers from one pass."""

import threading
from bisect import bisect_left, bisect_right
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import torch

from tracker.arrays import Floats, Ints
from tracker.errors import TrackerError
from tracker.redaction import one_line
from tracker.vectors.encoders.loading import Checkpoint, loading
from tracker.vectors.encoders.words import Sentence

BATCH_TOKENS = 1024
LONGEST_WINDOW = 2048  # tokens; attention takes memory by their square
SENTENCES_AT_ONCE = 8192  # tokenised together, and then batched by length


class _Window(NamedTuple):
    """One input of the model: a sentence, or a part of a long one."""

    ids: list[int]
    words: list[tuple[int, range]]  # each word's row, and the positions to pool


class _DeepEnough(Exception):
    """Ends a forward pass."""


class Encoder:
    """A loaded transformer. Its layers are numbered as transformers' `hidden_states` are."""

    def __init__(self, checkpoint: Checkpoint, threads: int = 1, device: str | None = None) -> None:
        # Each thread takes whole batches, so their number cannot change a result.
        torch.set_num_threads(1)
        self.device = _device(device)
        self.threads = threads if self.device.type == "cpu" else 1
        self._pass = threading.local()
        self.tokenizer, self.model = checkpoint.load()
        # RoBERTa and its kin keep two of their positions for padding.
        positions = getattr(self.model.config, "max_position_embeddings", LONGEST_WINDOW) - 2
        self.window: int = min(self.tokenizer.model_max_length, positions, LONGEST_WINDOW)
        with loading(checkpoint.encoder), torch.inference_mode():
            self.model.to(self.device)
            if self.device.type == "cpu" and torch.backends.mkldnn.is_available():
                for linear in (m for m in self.model.modules() if type(m) is torch.nn.Linear):
                    linear.forward = partial(onednn_linear, linear)
            ids = torch.arange(4, device=self.device)[None]
            expected = self.model(input_ids=ids, output_hidden_states=True).hidden_states
            lists = (each for each in self.model.modules() if isinstance(each, torch.nn.ModuleList))
            for block in next(lists, []):
                block.register_forward_pre_hook(self._keep_input)
            found = self._hidden_states(ids, len(expected) - 1)
            if not (self.tokenizer.is_fast and _agree(found, expected)):
                raise TrackerError("its kind of tokenizer or of layers is not supported")

    def encode(
        self, sentences: Iterable[Sentence], layers: Sequence[int], pooling: str = "mean"
    ) -> Iterator[tuple[Ints, Floats]]:
        """Batches of spans' rows, (spans,), with their vectors, (layers, spans, dim), in no order.

        A span's tokens are pooled as in Bommasani, Davis and Cardie (2020). A span with an unknown
        token never comes.
        """
        running: deque[Future[tuple[Ints, Floats]]] = deque()
        with ThreadPoolExecutor(self.threads) as pool:
            for batch in self._batches(iter(sentences), pooling):
                running.append(pool.submit(self._encode_batch, batch, layers))
                if len(running) > 2 * self.threads:
                    yield running.popleft().result()
            yield from (future.result() for future in running)

    def _batches(self, sentences: Iterator[Sentence], pooling: str) -> Iterator[list[_Window]]:
        """A batch holds inputs of one length, so that nothing is padded."""
        while chunk := list(islice(sentences, SENTENCES_AT_ONCE)):
            by_length = defaultdict(list)
            for window in self._windows(chunk, pooling):
                by_length[len(window.ids)].append(window)
            for length, windows in sorted(by_length.items()):
                size = max(1, BATCH_TOKENS // length)
                yield from (windows[start : start + size] for start in range(0, len(windows), size))

    def _windows(self, sentences: list[Sentence], pooling: str) -> Iterator[_Window]:
        """Windows overlap by half, and a word is read in the one that has it nearest its middle."""
        tokens = self.tokenizer(
            [sentence.text for sentence in sentences], split_special_tokens=True, verbose=False
        )
        unknown = self.tokenizer.unk_token_id
        for sentence, encoding in zip(sentences, tokens.encodings, strict=True):
            ids, special = encoding.ids, encoding.special_tokens_mask
            if all(special):
                continue
            head = special.index(0)
            tail = head + special.count(0)
            body, (starts, ends) = ids[head:tail], zip(*encoding.offsets[head:tail], strict=True)
            room = self.window - sum(special)
            words = defaultdict(list)
            for start, end, row in sentence.spans:
                # The space before a word may be a token of its own, and belongs to the word.
                if sentence.text[start - 1 : start] == " ":
                    start -= 1
                first, stop = bisect_right(ends, start), bisect_left(starts, end)
                shift = round((first + stop - room) / room) * (room // 2)
                shift = max(0, min(shift, len(body) - room))
                if shift <= first < stop <= shift + room and unknown not in body[first:stop]:
                    own = range(head + first - shift, head + stop - shift)
                    pooled = {"mean": own, "first": own[:1], "last": own[-1:]}[pooling]
                    words[shift].append((row, pooled))
            for shift, inside in words.items():
                yield _Window(ids[:head] + body[shift : shift + room] + ids[tail:], inside)

    def _encode_batch(self, windows: list[_Window], layers: Sequence[int]) -> tuple[Ints, Floats]:
        rows, offsets = [], []
        tokens: list[int] = []
        for number, window in enumerate(windows):
            for row, positions in window.words:
                rows.append(row)
                offsets.append(len(tokens))
                tokens += [number * len(window.ids) + position for position in positions]
        ids, bags, bag_starts = (
            torch.tensor(each, device=self.device)
            for each in ([window.ids for window in windows], tokens, offsets)
        )
        with torch.inference_mode():
            states = self._hidden_states(ids, max(layers))
            vectors = [
                torch.nn.functional.embedding_bag(bags, states[layer].flatten(0, 1), bag_starts)
                for layer in layers
            ]
            return np.array(rows), torch.stack(vectors).cpu().numpy()

    def _hidden_states(self, ids: Any, deepest: int) -> list[Any]:
        """Layers 0 to `deepest`, each (inputs, tokens, dim): all but the last are a block's input.

        Loading fewer blocks would not do, since GPT-2 normalises whichever layer comes last.
        """
        states: list[Any] = []
        self._pass.states, self._pass.deepest = states, deepest
        with suppress(_DeepEnough):
            states.append(self.model(input_ids=ids, return_dict=True).last_hidden_state)
        return states

    def _keep_input(self, block: Any, arguments: Any) -> None:
        self._pass.states.append(arguments[0])
        if len(self._pass.states) > self._pass.deepest:
            raise _DeepEnough


def onednn_linear(linear: Any, inputs: Any) -> Any:
    """The same float32 product by torch's other library, which on AMD is twice as fast as MKL."""
    return torch.nn.functional.linear(inputs.to_mkldnn(), linear.weight, linear.bias).to_dense()


def _agree(found: Sequence[Any], expected: Sequence[Any]) -> bool:
    return len(found) == len(expected) and all(
        a.shape == b.shape and torch.allclose(a, b, atol=1e-4)
        for a, b in zip(found, expected, strict=True)
    )


def _device(name: str | None) -> Any:
    """The named device, or else a GPU if torch sees one."""
    chosen = name or torch.accelerator.current_accelerator(check_available=True) or "cpu"
    try:
        torch.ones(1, device=chosen).item()
    except (AssertionError, ImportError, RuntimeError) as error:
        raise TrackerError(f"torch cannot use --device {chosen}: {one_line(error)}") from error
    return torch.device(chosen)
