import math
from itertools import product

import networkx as nx
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image, ImageSequence

from esp_fire.control import Flank
from fire_sim import FUELS, InputError, Weather, draw, record_episode, simulate
from fire_sim.crews.rules import MAX_CREWS
from fire_sim.episode.workspace import Workspace
from fire_sim.render import colours, episode_frame, picture, save_picture
from fire_sim.render.animation import FrameRenderer
from fire_sim.render.cells import (
    ASH_BAND_COUNT,
    FIRE_SHADES,
    create_fuel_colour_table,
    paint_terrain,
)
from fire_sim.render.output import create_panels
from fire_sim.render.scene import Scene, compute_window
from fire_sim.scenarios.built_in import SCENARIOS
from tests import scenario_factories

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def recording():
    """Return an off-centre fire on a non-square map, so that swapped axes are detected."""
    scenario = scenario_factories.create_map_scenario(
        scenario_factories.create_grass_fuel(60, 110), ignition=(22, 80), crews=2
    )
    return record_episode(draw(scenario), Flank())


def sample_colours(figure, *positions):
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    x, y = figure.axes[0].transData.transform(np.fliplr(positions)).astype(int).T
    return np.asarray(canvas.buffer_rgba())[-1 - y, x, :3]


def test_fire_and_fireline_are_drawn_at_their_cells(recording):
    figure = picture(recording)
    for crew, colour in zip(Scene.from_subject(recording).crews, colours.CREWS, strict=False):
        line = sample_colours(figure, *crew.cuts.points[:, ::-1])
        assert (line == colours.to_rgb(colour)).all(axis=1).mean() > 0.3  # markers overlap
    ignition, neighbour = sample_colours(figure, (22, 80), (22, 81))
    assert np.array_equal(ignition, colours.to_rgb(colours.FLAMES[1])[0])
    assert neighbour.tolist() in FIRE_SHADES[-ASH_BAND_COUNT:].tolist()
    assert sample_colours(picture(recording, minute=0), (22, 81))[0, 2] > 100


@pytest.mark.parametrize("minutes", [2, 12, 150, 4000])
def test_time_scale_gives_the_ignition_time_of_each_shade(minutes):
    scenario = SCENARIOS["open"].replace(pace=40 / minutes)
    fire = simulate(scenario, minutes=minutes)
    _, (panel,) = create_panels(fire)
    (unit,) = (text.get_text()[7:] for text in panel.axes.texts if text.get_text()[:6] == "burnt,")
    unit_min = {"min": 1, "h": 60, "d": 1440}[unit]
    starts = [unit_min * float(label.get_text().rstrip("+")) for label in panel.time_labels]
    shade_count = 0
    for shade, start, end in zip(
        FIRE_SHADES[-ASH_BAND_COUNT:], starts, [*starts[1:], math.inf], strict=True
    ):
        arrival_min = fire.arrival_min[panel.window][(panel.cells == shade).all(axis=2)]
        assert ((start * 0.9999 <= arrival_min) & (arrival_min <= end * 1.0001)).all()
        shade_count += len(arrival_min) > 0
    assert shade_count >= 2


def test_every_crew_has_a_distinct_colour():
    assert len(set(colours.CREWS)) == MAX_CREWS


def test_closed_fireline_is_drawn_as_connected_cycle(recording):
    points = np.vstack([crew.fireline.points for crew in Scene.from_subject(recording).crews])
    segments = points.reshape(-1, 3, 2)[:, :2].round()
    line = nx.Graph([(tuple(start), tuple(end)) for start, end in segments if any(start != end)])
    assert recording.outcome.contained
    assert len(line) == recording.outcome.cut_cells
    assert nx.is_connected(line)
    assert nx.cycle_basis(line)


def test_window_tightly_contains_all_burnt_cells(recording):
    window = compute_window([Scene.from_subject(recording)])
    assert np.isfinite(recording.ignited_min[window]).sum() == recording.outcome.burnt_cells
    assert recording.ignited_min[window].size < recording.ignited_min.size / 4


def test_caption_counts_match_outcome(recording):
    _, (panel,) = create_panels(recording)
    outcome = recording.outcome
    assert f"{outcome.burnt_cells} cells burnt" in panel.status.get_text()
    assert panel.status.get_text().endswith(f" {outcome.cut_cells} cut")


@pytest.mark.parametrize("wind_from_deg", range(0, 360, 45))
def test_wind_arrow_points_in_spread_direction(wind_from_deg):
    weather = (Weather(wind_speed_kmh=20, wind_from_deg=wind_from_deg),)
    fire = simulate(SCENARIOS["open"].replace(weather=weather), minutes=10)
    south, east = np.argwhere(np.isfinite(fire.arrival_min)).mean(axis=0) - 64
    _, (panel,) = create_panels(fire)
    tip, *rest = panel.arrow.get_xy()
    x, y = tip - np.mean(rest, axis=0)
    assert (x * east - y * south) / math.hypot(x, y) / math.hypot(south, east) > 0.95
    compass_point = ["N", "NE", "E", "SE", "S", "SW", "W", "NW"][wind_from_deg // 45]
    assert panel.wind.get_text().startswith(f"wind from {compass_point}\n")


def test_animation_flame_area_rises_and_falls(recording, tmp_path):
    save_picture(recording, tmp_path / "new" / "fire.gif")
    with Image.open(tmp_path / "new" / "fire.gif") as animation:
        frames = [
            np.array(frame.convert("RGB"), int) for frame in ImageSequence.Iterator(animation)
        ]
    flames = [((frame[..., 0] - frame[..., 2]) > 180).sum() for frame in frames]
    assert max(flames) > 10 * max(flames[0], flames[-1])


@pytest.mark.parametrize("shape", [(60, 110), (1, 5000)])
def test_animation_frame_matches_static_image_across_wind_change(shape):
    weather = Weather(), Weather(start_min=4, wind_speed_kmh=25)
    fuel = scenario_factories.create_random_fuel(np.random.default_rng(0), *shape, barriers=0)
    fire = simulate(scenario_factories.create_map_scenario(fuel, weather=weather, pace=None))
    renderer = FrameRenderer(*create_panels({"a": fire, "b": fire}))
    for minute in 3, 6, 2:
        canvas = FigureCanvasAgg(picture({"a": fire, "b": fire}, minute=minute))
        canvas.draw()
        still, frame = (
            np.array(canvas.buffer_rgba(), int)[..., :3],
            np.array(renderer.render_frame(minute)),
        )
        # The edge of a cell may fall a pixel to either side.
        shifts = [np.roll(still, shift, (0, 1)) for shift in product((-1, 0, 1), repeat=2)]
        assert (abs(shifts - frame).max(axis=3).min(axis=0) > 40).sum() < 50


def test_titles_are_not_parsed_as_mathtext(recording):
    figure = picture({r"$\broken{$": recording}, r"$\broken{$")
    FigureCanvasAgg(figure).draw()
    assert r"$\broken{$" in [text.get_text() for text in figure.axes[0].texts]


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (40, 2)])
def test_tiny_and_narrow_maps_can_be_drawn(shape):
    fire = simulate(
        scenario_factories.create_map_scenario(
            scenario_factories.create_grass_fuel(*shape), np.zeros(shape), crews=0
        )
    )
    assert sample_colours(picture(fire, minute=0), fire.initial_conditions.ignition)[0, 2] < 50


def test_unsupported_suffix_is_rejected(recording, tmp_path):
    with pytest.raises(InputError, match=r"\.gif, \.png"):
        save_picture(recording, tmp_path / "fire.mp4")


def test_north_west_slope_is_shaded_lighter():
    rows, cols = np.indices((9, 12))
    ridge = scenario_factories.create_map_scenario(
        scenario_factories.create_grass_fuel(9, 12), -4.0 * abs(rows + cols - 10)
    ).landscape
    image = paint_terrain(ridge, np.s_[:, :]).sum(axis=2)
    assert image[1, 1] > image[7, 10]


def test_episode_frame_shows_current_state(recording):
    incident = recording.incident
    episode = Workspace().load(incident)
    Flank().play(episode)
    frame = episode_frame(incident, episode)
    assert (frame.shape, frame.dtype) == ((240, 440, 3), np.uint8)
    assert np.array_equal(frame[22 * 4, 80 * 4], colours.to_rgb(colours.ASH[0])[0])
    assert (frame == colours.to_rgb(colours.FIRELINE)).all(axis=2).any()


def test_flames_fireline_and_ash_are_darker_than_terrain(recording):
    def compute_lightness(rgb):
        return rgb @ [0.299, 0.587, 0.114]

    terrain = create_fuel_colour_table(recording.incident.landscape)[: len(FUELS)]
    marks = colours.to_rgb(colours.FLAMES[0], colours.FIRELINE, *colours.ASH)
    assert compute_lightness(terrain).min() - compute_lightness(marks).max() > 25
