"""Writes what transformers computes, for the tests in ../models.rs to compare with.

Needs torch and transformers. With no argument, it makes a tiny random model of each family beside this file.
With a model's name or folder, it prints that model's reference.

tiny-qwen3_5.gguf has recurrent layers. convert_hf_to_gguf.py of llama.cpp 0.5 made it from the folder of that name,
with `--outtype f32 --no-mtp`, and split-*.gguf from tiny-qwen3, with `--outtype q8_0 --split-max-tensors 16`.
"""

import json
import sys
from pathlib import Path

import torch
import transformers
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

MESSAGES = [
    {"role": "system", "content": "You write code."},
    {"role": "user", "content": "Write a Python function that adds 12 to each of the numbers in a list."},
]
# It starts with a letter, so that it shares no token with the prompt.
TEXT = "def add(numbers):\n\treturn [n + 12345 for n in numbers]  # it's  café ☕\n"
TEMPLATE = (
    "{% for message in messages %}\n<|im_start|>{{ message.role }}\n{{ message.content.strip() }}<|im_end|>\n"
    "{% endfor %}\n{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
# Rows whose length is no multiple of 32 are not quantised, so that rounding hides nothing. Those of Qwen3 are.
SIZES: dict[str, object] = {
    "vocab_size": 264,
    "hidden_size": 48,
    "intermediate_size": 24,
    "num_hidden_layers": 2,
    "num_attention_heads": 3,
    "num_key_value_heads": 1,
    "head_dim": 16,
    "max_position_embeddings": 512,
    "tie_word_embeddings": False,
    "pad_token_id": None,
    "bos_token_id": None,
    "eos_token_id": None,
}
LLAMA3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 1e4,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}
FAMILIES: dict[str, dict[str, object]] = {
    "llama": {"rope_parameters": LLAMA3_ROPE, "attention_bias": True},
    "qwen2": {"rope_parameters": {"rope_type": "default", "rope_theta": 1e6}},
    "qwen3": {"hidden_size": 32, "head_dim": 32, "tie_word_embeddings": True},
    "granite": {
        "attention_multiplier": 0.1,
        "embedding_multiplier": 3.0,
        "residual_multiplier": 0.5,
        "logits_scaling": 0.5,
    },
    "smollm3": {"num_hidden_layers": 4},
    "qwen3_5_text": {
        "layer_types": ["linear_attention", "full_attention"],
        "full_attention_interval": 2,
        "head_dim": 32,
        "linear_key_head_dim": 16,
        "linear_value_head_dim": 16,
        "linear_num_key_heads": 1,
        "linear_num_value_heads": 2,
        "rope_parameters": {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [2, 1, 1]},
    },
}


def make_tokenizer(family: str) -> Tokenizer:
    """The Llama has SentencePiece's kind, and the others that of GPT-2."""
    if family == "llama":
        letters = [f"<0x{byte:02X}>" for byte in range(256)] + ["▁", "i", "n", "in", "▁in"]
        vocabulary = {letter: number for number, letter in enumerate(letters)}
        tokenizer = Tokenizer(models.BPE(vocabulary, [("i", "n"), ("▁", "in")], byte_fallback=True))
        tokenizer.normalizer = normalizers.Replace(" ", "▁")
    else:
        letters = sorted(pre_tokenizers.ByteLevel.alphabet()) + ["in"]
        tokenizer = Tokenizer(models.BPE({letter: number for number, letter in enumerate(letters)}, [("i", "n")]))
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        tokenizer.add_special_tokens(["<fim_prefix>", "<fim_suffix>", "<fim_middle>"])
    tokenizer.add_special_tokens(["<|im_start|>", "<|im_end|>"])
    return tokenizer


def make_tiny(family: str, folder: Path) -> None:
    torch.manual_seed(1)
    config = transformers.AutoConfig.for_model(family, **(SIZES | FAMILIES[family]))
    model = transformers.AutoModelForCausalLM.from_config(config)
    # Fresh biases are 0 and fresh norms are 1, which would hide a fault in either.
    for name, weights in model.named_parameters():
        torch.nn.init.normal_(weights, 1.0 if "norm" in name else 0.0, 0.5 if "bias" in name else 0.3)
    model.to(torch.bfloat16).save_pretrained(folder)
    (folder / "generation_config.json").unlink()
    make_tokenizer(family).save(str(folder / "tokenizer.json"), pretty=False)
    (folder / "tokenizer_config.json").write_text(json.dumps({"chat_template": TEMPLATE, "eos_token": "<|im_end|>"}))


def reference(source: str) -> str:
    """The sizes of the prompt and the text in tokens, and how likely the text is after the prompt."""
    tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(source)
    prompt = tokenizer.apply_chat_template(MESSAGES, add_generation_prompt=True, tokenize=False, enable_thinking=False)
    start, tokens = (tokenizer(text, add_special_tokens=False).input_ids for text in [prompt, prompt + TEXT])
    model = transformers.AutoModelForCausalLM.from_pretrained(source, dtype=torch.float32)
    scores = model(torch.tensor([tokens])).logits[0].log_softmax(-1)
    total = sum(scores[at - 1, tokens[at]].item() for at in range(len(start), len(tokens)))
    usage = {"input": len(start), "output": len(tokens) - len(start)}
    likelihood = {"log_probability": round(total, 3), "usage": usage}
    return json.dumps({"messages": MESSAGES, "text": TEXT, "likelihood": likelihood})


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(reference(sys.argv[1]))
    else:
        for family in FAMILIES:
            tiny = Path(__file__).with_name(f"tiny-{family.removesuffix('_text')}")
            make_tiny(family, tiny)
            tiny.with_suffix(".json").write_text(reference(str(tiny)) + "\n")
