"""`python -m tests.export_bert NAME FOLDER` exports a BERT sentence model to ONNX."""

import json
import sys
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch.nn import functional


class Bert(torch.nn.Module):
    def __init__(self, config, weights):
        super().__init__()
        self.config, self.weights = config, weights

    def of(self, name):
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def norm(self, name, states):
        size, epsilon = [self.config["hidden_size"]], self.config["layer_norm_eps"]
        return functional.layer_norm(states, size, *self.of(f"{name}.LayerNorm"), epsilon)

    def dense(self, name, states):
        return functional.linear(states, *self.of(name))

    def forward(self, ids):
        words, places, types = (
            self.weights[f"embeddings.{name}_embeddings.weight"]
            for name in ("word", "position", "token_type")
        )
        states = self.norm("embeddings", words[ids] + places[: ids.shape[1]] + types[0])
        for layer in range(self.config["num_hidden_layers"]):
            states = self.layer(f"encoder.layer.{layer}", states)
        return states

    def layer(self, name, states):
        heads = self.config["num_attention_heads"]
        parts = (
            self.dense(f"{name}.attention.self.{part}", states)
            .reshape(1, -1, heads, self.config["hidden_size"] // heads)
            .transpose(1, 2)
            for part in ("query", "key", "value")
        )
        mixed = functional.scaled_dot_product_attention(*parts).transpose(1, 2).flatten(2)
        output = f"{name}.attention.output"
        states = self.norm(output, states + self.dense(f"{output}.dense", mixed))
        inner = functional.gelu(self.dense(f"{name}.intermediate.dense", states))
        return self.norm(f"{name}.output", states + self.dense(f"{name}.output.dense", inner))


if __name__ == "__main__":
    name, folder = sys.argv[1], Path(sys.argv[2])
    config, weights, _ = (
        hf_hub_download(name, file, local_dir=folder)
        for file in ("config.json", "model.safetensors", "tokenizer.json")
    )
    torch.onnx.export(
        Bert(json.loads(Path(config).read_text()), load_file(weights)),
        (torch.ones(1, 5, dtype=torch.int64),),
        folder / "model.onnx",
        input_names=["input_ids"],
        dynamic_axes={"input_ids": {1: "tokens"}},
        dynamo=False,
    )
