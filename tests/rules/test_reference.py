import re

import yaml

from nircli.chips.features import FEATURES
from nircli.chips.measures import MEASURES
from tests.support.rule_reference import PAGE, reference


def test_the_rule_reference_is_current():
    assert PAGE.read_text(encoding="utf-8") == reference(), (
        "run `python -m tests.support.rule_reference`"
    )


def test_every_key_of_a_target_is_documented():
    text = PAGE.with_name("targets.md").read_text(encoding="utf-8")
    assert [key for key in (*MEASURES, *FEATURES) if f"`{key}`" not in text] == []


def test_the_ci_jobs_are_yaml():
    text = PAGE.with_name("ci.md").read_text(encoding="utf-8")
    github, gitlab, hook = map(yaml.safe_load, re.findall(r"```yaml\n(.*?)```", text, re.S))
    steps = {step["name"] for step in github["jobs"]["models"]["steps"] if "name" in step}
    assert steps == set(gitlab) - {"default"}
    assert hook["repos"][0]["hooks"][0]["id"] == "nir-check"
