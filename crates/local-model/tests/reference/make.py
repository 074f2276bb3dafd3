"""Writes what transformers computes, for the tests in agreement.rs to compare with.

Needs torch and transformers. With no argument, it makes the tiny random Qwen2 model beside this file.
With a model's name or folder, it prints that model's reference.
"""

import json
import sys
from pathlib import Path

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

MESSAGES = [
    {"role": "system", "content": "You write code."},
    {"role": "user", "content": "Write a Python function that adds 12 to each of the numbers in a list."},
]
TEMPLATE = (
    "{% for message in messages %}\n<|im_start|>{{ message.role }}\n{{ message.content.strip() }}<|im_end|>\n"
    "{% endfor %}\n{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
KEPT_SCORES = 8


def make_tiny(folder: Path) -> None:
    torch.manual_seed(1)
    config = transformers.Qwen2Config(
        vocab_size=260,
        hidden_size=64,
        intermediate_size=96,
        num_hidden_layers=2,
        num_attention_heads=2,
        num_key_value_heads=1,
        max_position_embeddings=512,
        tie_word_embeddings=False,
        rope_theta=1e6,
    )
    model = transformers.Qwen2ForCausalLM(config)
    # Fresh biases are 0 and fresh norms are 1, which would hide a fault in either.
    for name, weights in model.named_parameters():
        torch.nn.init.normal_(weights, 1.0 if "norm" in name else 0.0, 0.5 if "bias" in name else 0.15)
    model.to(torch.bfloat16).save_pretrained(folder)
    (folder / "generation_config.json").unlink()

    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({letter: number for number, letter in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(["<|im_start|>", "<|im_end|>"])
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    (folder / "tokenizer_config.json").write_text(json.dumps({"chat_template": TEMPLATE, "eos_token": "<|im_end|>"}))


def reference(source: str) -> str:
    """The prompt's tokens, and the best tokens with their scores after each of them."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    prompt = tokenizer.apply_chat_template(MESSAGES, add_generation_prompt=True, tokenize=False)
    tokens = tokenizer(prompt, add_special_tokens=False).input_ids
    model = transformers.AutoModelForCausalLM.from_pretrained(source, dtype=torch.float32)
    best = model(torch.tensor([tokens])).logits[0].log_softmax(-1).topk(KEPT_SCORES)
    rows = zip(best.indices.tolist(), best.values.tolist(), strict=True)
    scores = [[[token, round(score, 3)] for token, score in zip(*row, strict=True)] for row in rows]
    return json.dumps({"messages": MESSAGES, "tokens": tokens, "scores": scores}, separators=(",", ":"))


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(reference(sys.argv[1]))
    else:
        tiny = Path(__file__).with_name("tiny-qwen2")
        make_tiny(tiny)
        tiny.with_suffix(".json").write_text(reference(str(tiny)) + "\n")
