"""Pretrained backbones, stood in for by folders of small random models."""

import pytest
import torch
import transformers
from classroom import TESTS, classroom, course_of
from safetensors.torch import load_file
from torch.nn.functional import scaled_dot_product_attention

from passcast import UserError, load_model
from passcast.evaluation.leaks import find_leak
from passcast.methods import make_method
from passcast.methods.generative.attention_kernels import _attend
from passcast.methods.generative.backbone import make_backbone
from passcast.methods.generative.config import BackboneConfig
from passcast.methods.generative.decoding import decode
from passcast.methods.training.hardware import OneDnnLinearLayers
from passcast.methods.training.processes import Processes

CPU = torch.device("cpu")
COURSE = classroom(4, problems=3)
SHAPE = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
FAMILIES = {
    "llama": {"intermediate_size": 32, "num_key_value_heads": 1},
    "gpt2": {},  # learned positions
    "bloom": {},  # no positions, and an attention of its own
    "granite": {"intermediate_size": 32, "logits_scaling": 8.0},
    "gemma2": {"intermediate_size": 32, "num_key_value_heads": 1, "final_logit_softcapping": 2.0},
}


@pytest.fixture(scope="module")
def tokenizer():
    return make_backbone(BackboneConfig(width=32, layers=1), COURSE, CPU).tokenizer


@pytest.fixture
def folder_of(tokenizer, tmp_path):
    def write(family="llama", **shape):
        torch.manual_seed(0)
        ends = dict.fromkeys(["bos_token_id", "eos_token_id"], tokenizer.eos_token_id)
        shape |= SHAPE | FAMILIES[family] | ends | {"vocab_size": len(tokenizer)}
        config = transformers.AutoConfig.for_model(family, initializer_range=0.5, **shape)
        transformers.AutoModelForCausalLM.from_config(config).save_pretrained(tmp_path / family)
        tokenizer.save_pretrained(tmp_path / family)
        return str(tmp_path / family)

    return write


@pytest.mark.parametrize("family", FAMILIES)
@torch.no_grad()
def test_batched_decoding_equals_generate_on_each_prompt_alone(folder_of, family):
    backbone = make_backbone(BackboneConfig(backbone=folder_of(family)), COURSE, CPU).eval()
    prompts = [backbone.embed(torch.randint(200, (size,))) for size in (3, 9, 1, 6, 7)]
    backbone.end = decode(backbone, prompts, 4)[1][-1]  # so that some finish before others
    options = {"max_new_tokens": 12, "eos_token_id": backbone.end, "do_sample": False}
    alone = [backbone.model.generate(inputs_embeds=p[None], **options)[0].tolist() for p in prompts]
    expected = [[token for token in tokens if token != backbone.end] for tokens in alone]
    assert decode(backbone, prompts, 12) == expected
    assert len({len(tokens) for tokens in expected}) > 1


@pytest.mark.parametrize("family", FAMILIES)
@torch.no_grad()
def test_the_quick_paths_give_the_plain_states(folder_of, family):
    backbone = make_backbone(BackboneConfig(backbone=folder_of(family)), COURSE, CPU).eval()
    inputs = backbone.embed(torch.randint(200, (2, 7)))
    unadapted = backbone.hidden(inputs)
    for name, adapter in backbone.named_parameters():
        if "lora_B" in name:
            adapter.normal_(std=0.1)
    expected = backbone.hidden(inputs)
    assert not torch.allclose(expected, unadapted, atol=0.01)
    backbone.merge_adapters()
    with OneDnnLinearLayers():
        torch.testing.assert_close(backbone.hidden(inputs), expected, rtol=0, atol=1e-4)


@pytest.mark.parametrize("family", FAMILIES)
@torch.no_grad()
def test_the_logits_are_the_models_own(folder_of, family):
    backbone = make_backbone(BackboneConfig(backbone=folder_of(family)), COURSE, CPU).eval()
    tokens = torch.randint(200, (2, 7))
    found = backbone.logits(backbone.hidden(backbone.embed(tokens)))
    torch.testing.assert_close(found, backbone.model(tokens).logits)


def test_a_model_that_takes_no_adapters_is_refused(tokenizer, tmp_path):
    config = transformers.MambaConfig(vocab_size=len(tokenizer), **SHAPE)
    transformers.MambaForCausalLM(config).save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    with pytest.raises(UserError, match="cannot be loaded"):
        make_backbone(BackboneConfig(backbone=str(tmp_path)), COURSE, CPU)


def test_attention_in_mixed_precision_is_causal_attention_with_shared_keys():
    torch.manual_seed(0)
    query, key, value = (torch.randn(2, heads, 5, 8) for heads in (6, 2, 2))
    expected = scaled_dot_product_attention(query, key, value, is_causal=True, enable_gqa=True)
    with torch.autocast("cpu", torch.bfloat16):
        found, _ = _attend(torch.nn.Identity(), query, key, value, None)
    torch.testing.assert_close(found.float(), expected.transpose(1, 2), rtol=0, atol=0.05)


@pytest.mark.parametrize(
    "settings", [{}, {"weights": "bfloat16", "recompute": True, "test_embedding": "test"}], ids=str
)
def test_only_the_adapters_of_a_backbone_are_trained_and_saved(
    fit_small, folder_of, tmp_path, settings
):
    model = fit_small("tiktoc", COURSE, backbone=folder_of(), code=True, **settings)
    model.save(tmp_path / "model")
    saved = load_file(tmp_path / "model/state/weights.safetensors")
    own = {name: value for name, value in saved.items() if name.startswith("backbone.")}
    assert len(own) == 2 * 7
    assert all("lora_" in name and value.any() for name, value in own.items())
    reloaded = load_model(tmp_path / "model")
    assert reloaded.replay(COURSE, code=True).equals(model.replay(COURSE, code=True))


def test_a_pretrained_backbone_sees_the_previous_program_and_nothing_later(fit_small, folder_of):
    method = fit_small("tiktoc", COURSE, backbone=folder_of(), code=True).method
    course = course_of({"a": [(0, ["t1"]), (1, ["t2"])]})
    prompts = method.examples(course, course.outcomes("first")).asked["prompt"].to_list()
    first, second = map(method.network.backbone.text_of, prompts)
    assert "def echo" not in first
    assert "x == 1" in second
    assert "x == 2" not in second
    assert find_leak(method, classroom(2, problems=3, seed=1), "step") is None


def test_the_direct_head_tells_students_apart_before_the_backbone_learns(fit_small, folder_of):
    course = course_of({f"{s}": [(p, TESTS * (s % 2)) for p in range(6)] for s in range(16)})
    idle = dict.fromkeys(["learning_rate", "knowledge_rate", "head_rate"], 1e-9)
    model = fit_small("tiktoc", course, backbone=folder_of(), epochs=1, batch_size=32, **idle)
    passes, fails = (model.predict(course, [s], ["p5"])["probability"].mean() for s in "01")
    assert passes > 0.8 > 0.2 > fails


def test_code_dkt_tc_takes_a_backbones_embeddings(fit_small, folder_of, tmp_path):
    model = fit_small("code-dkt-tc", COURSE, backbone=folder_of())
    model.save(tmp_path / "model")
    assert load_model(tmp_path / "model").replay(COURSE).equals(model.replay(COURSE))


def test_a_backbone_that_is_only_a_pickle_is_refused(fit_small, folder_of, tmp_path):
    folder = folder_of()
    weights = tmp_path / "llama/model.safetensors"
    torch.save(load_file(weights), weights.with_name("pytorch_model.bin"))
    weights.unlink()
    with pytest.raises(UserError, match=r"cannot be loaded.*safetensors"):
        fit_small("tiktoc", COURSE, backbone=folder)


def test_a_backbone_too_short_for_the_texts_is_refused(fit_small, folder_of):
    with pytest.raises(UserError, match="at most 64 tokens"):
        fit_small("tiktoc", COURSE, backbone=folder_of("gpt2", n_positions=64))


def test_a_given_setting_overrides_its_presets():
    paper = make_method("tiktoc", "first", {"preset": "paper", "epochs": 2}).config
    assert (paper.epochs, paper.lora_rank, paper.learning_rate) == (2, 128, 1e-5)
    assert make_method("okt", "first", {"backbone": "some/model"}).config.preset == "small"
    assert make_method("okt", "first", {}).config.backbone is None


def test_processes_get_equally_many_batches_that_cover_the_epoch():
    processes = Processes(CPU)
    shares = []
    for processes.index, processes.count in ((0, 3), (1, 3), (2, 3)):
        shares.append(processes.own_batches(list("abcd")))
    assert shares == [["a", "d"], ["b", "a"], ["c", "b"]]
