"""A pretrained model of the T5 family, such as CodeT5+, on the study's tokens. It needs `transformers`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from solver.arc.errors import InputError, SolverError, one_line
from tools.position_study.biases import column_bonus
from tools.position_study.plan import Arm
from tools.position_study.tokens import PAD, SYMBOLS, places
from tools.position_study.transformer import Translator


def load(name: str, dropout: float = 0.0) -> tuple[Any, list[int]]:
    """From the Hugging Face hub or a folder: the model, and its token for each of SYMBOLS."""
    try:
        from transformers import AutoConfig, AutoTokenizer, T5ForConditionalGeneration
    except ImportError:
        raise SolverError("a pretrained model needs the pretrained extra: pip install transformers") from None
    try:
        if (kind := AutoConfig.from_pretrained(name, trust_remote_code=False).model_type) != "t5":
            raise ValueError(f"it is a {kind} model, not one of the T5 family")
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        model = T5ForConditionalGeneration.from_pretrained(name, dropout_rate=dropout)
    except (OSError, ValueError) as error:
        raise InputError(f"{name} cannot be loaded: {one_line(error)}") from None
    ids = [tokenizer.encode(symbol, add_special_tokens=False)[-1] for symbol in SYMBOLS]
    if len(set(ids)) < len(ids):
        raise InputError(f"{name}: its tokenizer does not tell apart the symbols {SYMBOLS}")
    return model.float(), ids


@dataclass
class State:
    encoded: Any
    visible: Tensor
    cache: Any = None


class Pretrained(Translator):
    """It keeps only the vocabulary that the study uses."""

    def __init__(self, arm: Arm, name: str, dropout: float = 0.0) -> None:
        super().__init__()
        self.model, ids = load(name, dropout)
        self.bracketed = arm.bracketed
        self.symbols = torch.nn.Embedding.from_pretrained(self.model.shared.weight[ids].detach(), freeze=False)
        head = torch.nn.Linear(self.model.config.d_model, len(ids), bias=False)
        head.weight.data, self.model.lm_head = self.model.lm_head.weight[ids].detach(), head
        self._stride = torch.ones(1)  # of the sequences that are being read or written
        for stack in (self.model.encoder, self.model.decoder) if arm.encoding == "column bias" else ():
            attention = stack.block[0].layer[0].SelfAttention  # whose bias all later layers share
            attention.compute_bias = self._favouring_columns(attention.compute_bias, stack is self.model.decoder)

    def _favouring_columns(self, compute_bias: Callable[..., Tensor], causal: bool) -> Callable[..., Tensor]:
        def altered(*arguments: Any, **options: Any) -> Tensor:
            bias = compute_bias(*arguments, **options)  # (1, H, Q, K), where the queries are the last keys
            keys = torch.arange(bias.shape[3], device=bias.device)
            return bias + column_bonus((keys - keys[-bias.shape[2] :, None])[None], self._stride, bias.shape[1], causal)

        return altered

    def read(self, source: Tensor) -> State:
        self._stride, visible = places(source, self.bracketed).stride, source != PAD
        return State(self.model.encoder(inputs_embeds=self.symbols(source), attention_mask=visible), visible)

    def extend(self, state: State, target: Tensor, new: int) -> Tensor:
        self._stride = places(target, self.bracketed).stride
        result = self.model(
            encoder_outputs=state.encoded,
            attention_mask=state.visible,
            decoder_inputs_embeds=self.symbols(target[:, -new:]),
            cache=state.cache,
            use_cache=True,
        )
        state.cache = result.cache
        return result.logits
