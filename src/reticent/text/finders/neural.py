"""A transformer's second opinion. It needs the ``neural`` extra."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from reticent.core.errors import InputError, import_extra
from reticent.text.finders.crf import OUTSIDE, Chances, by_kind
from reticent.text.finders.labels import kind_of
from reticent.text.finders.tokens import EDGE, Tokens
from reticent.text.finding import KINDS

#: The most word pieces in one window, and how many it shares with the next.
WINDOW, OVERLAP = 512, 64
#: Word pieces in one batch, padding included.
_BATCH = 2048
_VOTE = 0.45
#: A label of newswire models for events, products and the like, which identify nobody.
_IGNORED = (OUTSIDE, "MISC")

#: A text's offset, and the word pieces of one window of it with their places in that text.
Window = tuple[int, list[int], list[tuple[int, int]]]


class Transformer:
    """A token classifier from a folder or a hub. No code that comes with it is run."""

    def __init__(self, name: str) -> None:
        self._torch = import_extra("torch", "neural")
        library = import_extra("transformers", "neural")
        library.logging.set_verbosity_error()
        library.logging.disable_progress_bar()
        try:
            self._model, loaded = library.AutoModelForTokenClassification.from_pretrained(
                name, trust_remote_code=False, use_safetensors=True, output_loading_info=True
            )
            self._tokenizer = library.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        except (OSError, ValueError):
            raise InputError(
                f"``model``: cannot load '{name}'. Give a file from text train, or the folder or "
                "hub name of a token classifier that has safetensors weights and needs no code "
                "of its own. A hub name needs the network the first time."
            ) from None
        config = self._model.config
        labels = [config.id2label[n] for n in range(config.num_labels)]
        if loaded["missing_keys"] or OUTSIDE not in labels or not self._tokenizer.is_fast:
            raise InputError(
                f"``model``: '{name}' is not trained to find entities, with O as the label of "
                "other words, or its tokenizer gives no offsets. Try dslim/distilbert-NER."
            )
        self._kinds = [OUTSIDE if n.split("-")[-1] in _IGNORED else kind_of(n) for n in labels]
        # Some models keep two of their positions for padding.
        positions = getattr(config, "max_position_embeddings", WINDOW + 2) - 2
        self._width = min(WINDOW, self._tokenizer.model_max_length, positions)

    def vote(self, tokens: Tokens, ours: Chances) -> Chances:
        """Both models' chances together. Either is enough if it is sure.

        The transformer has no say against a kind that it never learned, nor in text without
        case, which most are blind in.
        """
        heard = ~tokens.is_caseless[:, None] & np.isin(KINDS, self._kinds)
        both: Chances = np.where(heard, _VOTE * ours, ours) + _VOTE * self.chances(tokens)
        return both

    def chances(self, tokens: Tokens) -> Chances:
        """For each token, the chance of each of ``KINDS``, from the word's first piece."""
        chances = np.zeros((len(tokens), len(KINDS)), np.float32)
        # Of two windows, the one in which a token has more context on its poorer side wins.
        context = np.full(len(tokens), -1)
        for (offset, _, spans), pieces in self._classified(self._windows(tokens.text)):
            starts, ends = np.array(spans).T + offset
            real = np.flatnonzero(ends > starts)
            owners = np.searchsorted(tokens.ends, ends[real])
            owners, first = np.unique(owners, return_index=True)
            places = real[first]
            room = np.minimum(places, len(spans) - places)
            better = room > context[owners]
            context[owners[better]] = room[better]
            chances[owners[better]] = by_kind(pieces[places[better]], self._kinds)
        return chances

    def _windows(self, text: str) -> list[Window]:
        # Tokenizers refuse half a surrogate pair.
        parts = text.encode(errors="replace").decode().split(EDGE)
        offsets = np.cumsum([0, *(len(part) + len(EDGE) for part in parts)]).tolist()
        encoded = self._tokenizer(
            parts,
            truncation=True,
            max_length=self._width,
            stride=min(OVERLAP, self._width // 4),
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
        )
        columns = (
            encoded[k] for k in ("overflow_to_sample_mapping", "input_ids", "offset_mapping")
        )
        return [
            (offsets[part], ids, spans)
            for part, ids, spans in zip(*columns, strict=True)
            if parts[part].strip()
        ]

    def _classified(self, windows: list[Window]) -> Iterator[tuple[Window, Chances]]:
        """Each window with its pieces' chances, in batches of like length."""
        windows.sort(key=lambda window: len(window[1]))
        while windows:
            size = max(_BATCH // len(windows[-1][1]), 1)
            batch, windows[-size:] = windows[-size:], []
            inputs: Any = self._tokenizer.pad(
                {"input_ids": [ids for _, ids, _ in batch]},
                return_tensors="pt",
                padding_side="right",
            )
            with self._torch.inference_mode():
                chances = self._model(**inputs).logits.float().softmax(-1).numpy()
            yield from zip(batch, chances, strict=True)
