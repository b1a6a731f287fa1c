import tomllib

import pytest

from esp_fire.runs.config import EvolveConfig, TrainConfig, read_run_config
from fire_sim import InputError


@pytest.fixture
def config_file(tmp_path):
    return tmp_path / "recipe.toml"


def test_keyword_settings_override_file_per_table(config_file):
    config_file.write_text(
        'scenario = "fast"\nvalidate-every = 2\n[esp]\npopulation = 12\npatience = 7\n'
    )
    config = EvolveConfig.load(config_file, validate_every=3, esp={"patience": 9})
    assert (config.scenario, config.validate_every) == ("fast", 3)
    assert (config.esp.population, config.esp.patience) == (12, 9)


@pytest.mark.parametrize(
    "config",
    [
        EvolveConfig(method="ga", agents=3, curriculum=False, ga={"tournament": 5}),
        TrainConfig(algo="q", demos=4, curriculum={"stages": (0.5, 1)}),
    ],
)
def test_config_round_trips_through_toml(config, config_file):
    config_file.write_text(config.to_toml())
    assert read_run_config(config_file).to_dict() == config.to_dict()
    assert {"numpy", "numba", "esp-fire"} <= tomllib.loads(config.to_toml())["versions"].keys()


def test_task_defaults_to_direct_unless_file_is_from_older_run(config_file):
    config_file.write_text("seed = 1")
    assert EvolveConfig.load(config_file).networks.task == TrainConfig().task == "direct"
    config_file.write_text('seed = 1\n[versions]\nesp-fire = "0.1.0"')
    assert EvolveConfig.load(config_file).networks.task == "guided"


def test_scenario_path_is_relative_to_config_file(config_file):
    config_file.write_text('scenario = "maps/valley.toml"')
    assert EvolveConfig.load(config_file).scenario == str(
        config_file.parent / "maps" / "valley.toml"
    )


def test_config_with_bom_and_crlf_is_parsed(config_file):
    config_file.write_bytes("\ufeffseed = 4\r\n[curriculum]\r\nenabled = false\r\n".encode())
    config = EvolveConfig.load(config_file)
    assert (config.seed, config.curriculum.enabled) == (4, False)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("controlers = 5", "did you mean 'controllers'"),
        ("[esp]\npopulaton = 5", "esp: unknown setting 'populaton'; did you mean 'population'"),
        ('scenario = ""', "scenario"),
        ("seed = -1", "seed"),
        ("agents = 17", "agents"),
        ("[esp]\njitter = nan", "finite"),
        ('command = "train"', "expected command='evolve', got 'train'"),
        ("seed = ", "not valid TOML"),
    ],
)
def test_invalid_config_error_names_file_and_setting(config_file, text, message):
    config_file.write_text(text)
    with pytest.raises(InputError, match=f"recipe.toml: .*{message}"):
        EvolveConfig.load(config_file)
