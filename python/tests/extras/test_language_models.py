import socket
import threading
from importlib.metadata import entry_points

import datasets
import inspect_ai
import pytest
import torch
import uvicorn
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from openenv.core import GenericEnvClient
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast
from trl import GRPOConfig, GRPOTrainer

import bitgym
import bitgym.inspect
import bitgym.trl
from bitgym.openenv import GameAction, GameClient, create_app
from bitgym.text import Prompts, TextEnv


def tiny_model():
    """A random model whose words are the moves."""
    words = ["<end>", "up", "right", "down", "left", "?"]
    core = Tokenizer(models.WordLevel({word: i for i, word in enumerate(words)}, unk_token="?"))
    core.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=core, eos_token="<end>", pad_token="<end>")
    tokenizer.chat_template = "{{ messages[-1].content[:20] }}"
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 1}
    config = LlamaConfig(vocab_size=len(words), num_hidden_layers=1, eos_token_id=0, **sizes)
    return LlamaForCausalLM(config), tokenizer


def test_grpo_learns_from_the_reward():
    torch.set_num_threads(1)
    torch.manual_seed(0)
    level = bitgym.Level.from_text("lava", "U . . G\n. . . .\n")
    (model, tokenizer), prompts = tiny_model(), Prompts("lava", 4, level=level)
    settings = {"per_device_train_batch_size": 32, "num_generations": 16, "learning_rate": 0.02}
    quiet = {"use_cpu": True, "bf16": False, "report_to": "none", "save_strategy": "no"}
    trainer = GRPOTrainer(
        model,
        bitgym.trl.Reward(prompts, graded=True),
        GRPOConfig(max_steps=30, max_completion_length=5, logging_steps=5, **settings, **quiet),
        train_dataset=bitgym.trl.dataset(prompts),
        processing_class=tokenizer,
    )
    trainer.train()
    won = [line["bitgym/won"] for line in trainer.state.log_history if "bitgym/won" in line]
    assert won[0] < 0.5 < 0.8 < won[-1]


def test_each_row_is_scored_on_its_own_prompts():
    both = [Prompts("lava", 2), Prompts("sokoban", 2, seed=1)]
    rows = datasets.concatenate_datasets([bitgym.trl.dataset(each) for each in both])[:]
    answers = [chat["messages"][-1:] for each in both for chat in each.solutions()]
    assert bitgym.trl.Reward(*both, Prompts("lava", 1))(completions=answers, **rows) == [1.0] * 4
    assert bitgym.trl.Reward(*both)(completions=["Hm."] * 4, **rows) == [0.0] * 4
    with pytest.raises(ValueError, match="Lava-v0/train"):
        bitgym.trl.Reward(Prompts("lava", 2, split="validation"), both[1])(answers, **rows)


@pytest.fixture
def openenv_url():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        app = create_app("lava", difficulty="medium", format="list")
        server = uvicorn.Server(uvicorn.Config(app, log_level="error"))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join()


def test_openenv_clients_play_side_by_side(openenv_url):
    own, plain = (
        TextEnv("lava", difficulty="medium", format="list"),
        bitgym.Env("lava", difficulty="medium"),
    )
    plain.reset(seed=3)
    plan = " ".join(own.move_names[action] for action in plain.solve().actions)
    with GameClient(openenv_url).sync() as env, GenericEnvClient(openenv_url).sync() as other:
        first = env.reset(seed=3).observation
        assert (first.text, first.messages) == (own.reset(seed=3)[0], own.messages())
        other.reset(level=7)
        assert other.step({"reply": "Hm."}).observation["illegal"]
        result = env.step(GameAction(reply=plan))
        assert (result.done, result.reward, result.observation.score) == (True, 1, 1)
        assert env.state().step_count == len(plan.split())


@pytest.mark.parametrize("one_shot", [True, False])
def test_inspect_scores_the_solvers_answers(one_shot):
    chats = Prompts("sokoban", 2, max_steps=40).solutions(turns=not one_shot)
    answers = {it["messages"][-2]["content"]: it["messages"][-1]["content"] for it in chats}

    def answer(messages, *_):
        output = ModelOutput.from_content("mock", answers.get(messages[-1].text, "No idea."))
        output.usage = ModelUsage()
        return output

    task = bitgym.inspect.game("sokoban", 3, one_shot, split="train", max_steps=40)
    [log] = inspect_ai.eval(task, get_model("mockllm/model", custom_outputs=answer), display="none")
    assert log.status == "success"
    assert [sample.scores["replay"].value["reward"] for sample in log.samples] == [1, 1, 0]
    assert log.results.scores[0].metrics["mean"].value == pytest.approx(2 / 3)


def test_inspect_finds_the_task_by_name_and_plays_the_test_split():
    output = ModelOutput.from_content("mock", "up")
    output.usage = ModelUsage()
    model, arguments = get_model("mockllm/model", custom_outputs=[output]), {"one_shot": True}
    [log] = inspect_ai.eval("bitgym/game", model, task_args=arguments, limit=1, display="none")
    assert log.samples[0].input[1].text == Prompts("lava", split="test")[0]["prompt"][1]["content"]
    assert [entry.value for entry in entry_points(group="inspect_ai", name="bitgym")] == [
        "bitgym.inspect"
    ]


@pytest.mark.parametrize("one_shot", [True, False])
def test_inspect_does_not_score_a_refused_request(one_shot):
    output = ModelOutput.from_content("mock", "Too long.", stop_reason="model_length")
    output.usage = ModelUsage()
    model = get_model("mockllm/model", custom_outputs=[output])
    [log] = inspect_ai.eval(bitgym.inspect.game("lava", 1, one_shot), model, display="none")
    assert "model_length" in log.samples[0].error.message and not log.samples[0].scores
