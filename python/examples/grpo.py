"""Train a small language model on one-shot prompts with TRL: on the solver's plans, then by GRPO.

It needs the extra `trl`. Serve the result to score it with `bitgym eval --model`.
"""

import argparse

import torch
from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer

import bitgym.text
import bitgym.trl


def main() -> None:
    """Train, and save the model in `--out`."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--game", default="lava")
    parser.add_argument("--sft-steps", type=int, default=12)
    parser.add_argument("--grpo-steps", type=int, default=5)
    parser.add_argument("--batch-size", type=int, default=4)
    parser.add_argument("--out", default="runs/grpo")
    args = parser.parse_args()
    has_gpu = torch.cuda.is_available()
    shared = {
        "output_dir": args.out,
        "per_device_train_batch_size": args.batch_size,
        "use_cpu": not has_gpu,
        "bf16": has_gpu,
        "gradient_checkpointing": False,
        "logging_steps": 1,
        "save_strategy": "no",
        "report_to": "none",
    }

    # A small model seldom writes a plan at all, and GRPO learns nothing from equal rewards.
    model = args.model
    if args.sft_steps > 0:
        chats = bitgym.text.Prompts(args.game, args.sft_steps * args.batch_size).solutions()
        rows = [{"prompt": it["messages"][:-1], "completion": it["messages"][-1:]} for it in chats]
        settings = SFTConfig(
            max_steps=args.sft_steps, learning_rate=1e-4, max_length=None, **shared
        )
        supervised = SFTTrainer(model, settings, train_dataset=Dataset.from_list(rows))
        supervised.train()
        supervised.save_model(args.out)
        model = args.out

    prompts = bitgym.text.Prompts(args.game, 10_000)
    trainer = GRPOTrainer(
        model,
        reward_funcs=bitgym.trl.Reward(prompts, graded=True),
        args=GRPOConfig(
            max_steps=args.grpo_steps,
            learning_rate=1e-5,
            max_completion_length=48,
            num_generations=4,
            **shared,
        ),
        train_dataset=bitgym.trl.dataset(prompts),
    )
    trainer.train()
    trainer.save_model(args.out)


if __name__ == "__main__":
    main()
