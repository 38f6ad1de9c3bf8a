"""Where each encoder with a fast path keeps its parts. Each is tested against the stock model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn

Layer = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class Block:
    """Attention, then a feed-forward layer, each added to its input and normalized."""

    query: Layer
    key: Layer
    value: Layer
    weights_dropout: float
    attention_output: Layer
    attention_dropout: float
    attention_norm: Layer
    expand: Layer
    activation: Layer
    contract: Layer
    feed_forward_dropout: float
    feed_forward_norm: Layer


@dataclass(frozen=True)
class Parts:
    embeddings: Layer
    blocks: list[Block]
    head: Layer
    """From the last block's output at the first position, (texts, 1, width), to the logits."""


def _bert_blocks(encoder: Any) -> list[Block]:
    return [
        Block(
            query=layer.attention.self.query,
            key=layer.attention.self.key,
            value=layer.attention.self.value,
            weights_dropout=layer.attention.self.dropout.p,
            attention_output=layer.attention.output.dense,
            attention_dropout=layer.attention.output.dropout.p,
            attention_norm=layer.attention.output.LayerNorm,
            expand=layer.intermediate.dense,
            activation=layer.intermediate.intermediate_act_fn,
            contract=layer.output.dense,
            feed_forward_dropout=layer.output.dropout.p,
            feed_forward_norm=layer.output.LayerNorm,
        )
        for layer in encoder.layer
    ]


def _bert(model: Any) -> Parts:
    head = nn.Sequential(model.bert.pooler, model.dropout, model.classifier)
    return Parts(model.bert.embeddings, _bert_blocks(model.bert.encoder), head)


def _roberta(model: Any) -> Parts:
    return Parts(model.roberta.embeddings, _bert_blocks(model.roberta.encoder), model.classifier)


def _electra(model: Any) -> Parts:
    base = model.electra
    embeddings = nn.Sequential(base.embeddings, getattr(base, "embeddings_project", nn.Identity()))
    return Parts(embeddings, _bert_blocks(base.encoder), model.classifier)


def _albert(model: Any) -> Parts:
    base, depth = model.albert, model.config.num_hidden_layers
    groups = base.encoder.albert_layer_groups
    blocks = [
        Block(
            query=layer.attention.query,
            key=layer.attention.key,
            value=layer.attention.value,
            weights_dropout=layer.attention.attention_dropout.p,
            attention_output=layer.attention.dense,
            attention_dropout=layer.attention.output_dropout.p,
            attention_norm=layer.attention.LayerNorm,
            expand=layer.ffn,
            activation=layer.activation,
            contract=layer.ffn_output,
            feed_forward_dropout=0,
            feed_forward_norm=layer.full_layer_layer_norm,
        )
        for level in range(depth)
        for layer in groups[int(level / (depth / len(groups)))].albert_layers
    ]
    head = nn.Sequential(nn.Flatten(), base.pooler, base.pooler_activation, model.dropout, model.classifier)
    return Parts(nn.Sequential(base.embeddings, base.encoder.embedding_hidden_mapping_in), blocks, head)


def _distilbert(model: Any) -> Parts:
    blocks = [
        Block(
            query=layer.attention.q_lin,
            key=layer.attention.k_lin,
            value=layer.attention.v_lin,
            weights_dropout=layer.attention.dropout.p,
            attention_output=layer.attention.out_lin,
            attention_dropout=0,
            attention_norm=layer.sa_layer_norm,
            expand=layer.ffn.lin1,
            activation=layer.ffn.activation,
            contract=layer.ffn.lin2,
            feed_forward_dropout=layer.ffn.dropout.p,
            feed_forward_norm=layer.output_layer_norm,
        )
        for layer in model.distilbert.transformer.layer
    ]
    head = nn.Sequential(nn.Flatten(), model.pre_classifier, nn.ReLU(), model.dropout, model.classifier)
    return Parts(model.distilbert.embeddings, blocks, head)


ARCHITECTURES: dict[str, Callable[[Any], Parts]] = {
    "albert": _albert,
    "bert": _bert,
    "distilbert": _distilbert,
    "electra": _electra,
    "roberta": _roberta,
}
