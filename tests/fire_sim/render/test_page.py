"""Tests of the replay page. Those that need a browser use the `chromium` on PATH."""

import base64
import io
import math
import re
import shutil

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from esp_fire.control import Flank, NoCrews
from fire_sim import (
    FUELS,
    SCENARIOS,
    Crew,
    InputError,
    Landscape,
    Weather,
    draw,
    record_episode,
    simulate,
)
from fire_sim.episode.forecast_history import iterate_forecasts
from fire_sim.render import colours, find_cause, picture, render_iframe, save_figure, save_picture
from fire_sim.render.cells import FIRE_SHADES, paint_terrain
from fire_sim.render.recording_layers import compute_cut_minutes
from fire_sim.render.scene import Scene
from tests.scenario_factories import (
    GRASS,
    create_grass_fuel,
    create_map_scenario,
    create_random_fuel,
)

pytestmark = pytest.mark.slow

SHAPE, IGNITION = (44, 60), (22, 30)
MARKUP = '</script><img src=x onerror="document.title=1">&amp; {{ 1 }} <!--'
FLAME_SHADES = FIRE_SHADES[: len(colours.FLAMES)]


@pytest.fixture(scope="module")
def browser():
    if not (executable := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH; on Debian, install the package chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture
def open_page(browser, tmp_path):
    """Return a function that saves and opens a page. Script errors and requests fail the test."""
    page, errors, urls = browser.new_page(viewport={"width": 1300, "height": 800}), [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))
    page.on("request", lambda request: urls.append(request.url))
    path = tmp_path / "replay.html"

    def save_and_open(subjects, heading="", minute=None, in_iframe=False):
        if in_iframe:
            path.write_text(f"<!doctype html>{render_iframe(subjects, heading)}", "utf-8")
        else:
            save_picture(subjects, path, heading, minute)
        page.goto(path.as_uri())
        root = page.frame_locator("iframe") if in_iframe else page
        wait_until_drawn(root)
        return root

    yield save_and_open
    page.close()
    assert errors == []
    assert set(urls) == {path.as_uri()}


@pytest.fixture(scope="module")
def recordings():
    """Return a contained and a lost fire on one map that has relief, values and a wind change."""
    rng = np.random.default_rng(1)
    fuel, values = create_random_fuel(rng, *SHAPE, barriers=0.02), np.ones(SHAPE)
    fuel[4:6, 50:52], values[4:6, 50:52] = GRASS, 30
    scenario = create_map_scenario(
        fuel,
        rng.uniform(0, 3, SHAPE),
        values,
        weather=(
            Weather(wind_speed_kmh=5),
            Weather(start_min=6, wind_speed_kmh=9, wind_from_deg=0),
        ),
        team=(Crew(), Crew(kind="hand", arrives_min=2)),
        pace=0.15,
    )
    incident = draw(scenario)
    return {"flank": record_episode(incident, Flank()), "none": record_episode(incident, NoCrews())}


def wait_until_drawn(page):
    page.locator("body[aria-busy=false]").wait_for()


def seek_to_minute(page, minute):
    page.get_by_label("Minute").fill(str(minute))
    page.get_by_label("Minute").blur()
    wait_until_drawn(page)


def get_minute(page):
    wait_until_drawn(page)
    return float(page.get_by_label("Minute").input_value())


def read_canvas(page, panel_index=0):
    wait_until_drawn(page)
    url = page.locator(".map canvas").nth(panel_index).evaluate("canvas => canvas.toDataURL()")
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))))[..., :3]


def convert_to_pixels(canvas_shape, rows, cols):
    """Return the (y, x) of cell centres on a canvas that shows the whole map."""
    scale = min(np.divide(canvas_shape[:2], SHAPE))
    return tuple(
        (size / 2 + (np.add(indices, 0.5) - count / 2) * scale).astype(int)
        for size, indices, count in zip(canvas_shape, (rows, cols), SHAPE, strict=False)
    )


def read_cells(page, panel_index=0):
    """Return the colour at the centre of each cell, after the click on "Whole map"."""
    canvas = read_canvas(page, panel_index)
    return canvas[convert_to_pixels(canvas.shape, *np.indices(SHAPE))]


def hover_cell(page, row, col):
    box = page.locator(".map canvas").first.bounding_box()
    y, x = convert_to_pixels((box["height"], box["width"]), row, col)
    page.mouse.move(box["x"] + int(x), box["y"] + int(y))
    wait_until_drawn(page)


def show_cells_only(page):
    page.get_by_role("button", name="Whole map").click()
    for name in "Subgoals", "Tracks", "Values":
        page.get_by_label(name).uncheck()


def is_among(cells, shades):
    return (cells[..., None, :] == shades).all(axis=-1).any(axis=-1)


def get_crew_positions(recording, minute):
    moves = (crew.moves.get_points_until(minute) for crew in Scene.from_subject(recording).crews)
    return [tuple(points[-1, ::-1]) for points in moves if len(points)]


def test_cells_and_totals_at_each_minute_equal_the_recording(open_page, recordings):
    page = open_page(recordings)
    show_cells_only(page)
    assert [item.outcome.outcome for item in recordings.values()] == ["contained", "escaped"]
    terrain = paint_terrain(recordings["flank"].incident.landscape, np.s_[:, :])
    cut_minutes = recordings["flank"].events_of("cut")["minute"]
    for minute in np.round([cut_minutes[0] / 2, np.median(cut_minutes), cut_minutes[-1] + 1], 1):
        seek_to_minute(page, minute)
        for panel_index, recording in enumerate(recordings.values()):
            cells, is_unmarked = read_cells(page, panel_index), np.ones(SHAPE, bool)
            for row, col in IGNITION, *get_crew_positions(recording, minute):
                is_unmarked[max(row - 1, 0) : row + 2, max(col - 1, 0) : col + 2] = False
            is_ignited = recording.ignited_min <= np.float32(minute)
            is_burning = is_ignited & (Scene.from_subject(recording).burnt_out_min > minute)
            is_cut = compute_cut_minutes(recording) <= np.float32(minute)
            assert (is_among(cells, FIRE_SHADES) == is_ignited)[is_unmarked].all()
            assert (is_among(cells, FLAME_SHADES) == is_burning)[is_unmarked].all()
            assert (is_among(cells, colours.to_rgb(*colours.CREWS)) == is_cut)[is_unmarked].all()
            is_unchanged = is_unmarked & ~is_ignited & ~is_cut
            assert abs(cells[is_unchanged].astype(int) - terrain[is_unchanged]).max() <= 1
            expect(page.locator(".status").nth(panel_index)).to_contain_text(
                f"{is_ignited.sum():,} cells burnt \N{MIDDLE DOT} {is_cut.sum()} cut"
            )


def test_crews_and_their_lines_are_drawn_in_their_colours(open_page, recordings):
    page, recording = open_page(recordings), recordings["flank"]
    show_cells_only(page)
    cuts = recording.events_of("cut")
    seek_to_minute(page, minute := round(cuts["minute"][-8], 1))
    cells, positions = read_cells(page), get_crew_positions(recording, minute)
    for crew, colour in enumerate(colours.to_rgb(*colours.CREWS[:2])):
        line = cuts[(cuts["crew"] == crew) & (cuts["minute"] < minute)]
        assert (cells[line["row"], line["col"]] == colour).all(axis=1).mean() > 0.6
        assert (cells[positions[crew]] == colour).all()


def test_readout_describes_the_cell_and_the_crew_under_the_pointer(open_page, recordings):
    page, recording = open_page(recordings), recordings["flank"]
    show_cells_only(page)
    cuts = recording.events_of("cut")
    minute, _, _, row, col = cuts[cuts["crew"] == 0][3].tolist()
    seek_to_minute(page, round(minute - 0.2, 1))
    hover_cell(page, row, col)
    readouts = page.locator(".readout")
    expect(readouts.first).to_contain_text("Crew 1 (dozer): cutting towards row")
    expect(readouts.first).to_contain_text("will be cut by crew 1 at")
    hover_cell(page, 23, 31)
    for readout, item in zip(readouts.all(), recordings.values(), strict=True):
        text = re.search(r"Row 23, col 31: \w+ . ignited at ([\d.]+) min", readout.inner_text())
        assert 0 <= float(text[1]) - item.ignited_min[23, 31] + 1e-4 <= 0.11


def test_each_switch_changes_the_map_and_restores_it(open_page, recordings):
    page = open_page(recordings, minute=recordings["flank"].events_of("cut")["minute"][20])
    page.get_by_role("button", name="Whole map").click()
    original = read_canvas(page)
    for name in "Forecast", "Subgoals", "Tracks", "Values", "Relief":
        page.get_by_role("checkbox", name=name).click()
        assert not np.array_equal(read_canvas(page), original), name
        page.get_by_role("checkbox", name=name).click()
        assert np.array_equal(read_canvas(page), original), name


def test_forecast_layer_covers_the_forecast_cells(open_page, recordings):
    forecast = next(iterate_forecasts(recordings["none"]))
    page = open_page(recordings["none"], minute=forecast.created_min)
    show_cells_only(page)
    before = read_cells(page)
    page.get_by_role("checkbox", name="Forecast").check()
    is_tinted, is_forecast = (read_cells(page) != before).any(axis=2), np.zeros(SHAPE, bool)
    is_forecast[*forecast.cells.T] = True
    assert not (is_tinted & ~is_forecast).any()
    assert is_tinted[is_forecast].mean() > 0.9  # Markers and new flames cover the rest.


def test_cause_is_named_marked_and_reachable(open_page, recordings):
    page, cause = open_page(recordings), find_cause(recordings["none"])
    expect(page.locator(".cause").first).to_be_hidden()
    expect(page.locator(".event-row [data-kind=cause]")).to_have_count(1)
    page.locator(".cause", has_text=cause.label).click()
    assert get_minute(page) == pytest.approx(cause.minute, abs=0.11)
    expect(page.locator("#event-text")).to_contain_text("none: fire gets past the crews")
    assert is_among(read_canvas(page, 1), colours.to_rgb(colours.CAUSE)).any()
    seek_to_minute(page, math.floor(cause.minute - 1))
    assert not is_among(read_canvas(page, 1), colours.to_rgb(colours.CAUSE)).any()


def test_keyboard_controls_time_view_and_cursor(open_page, recordings):
    page = open_page(recordings)
    end_minute = get_minute(page)
    page.keyboard.press("Home")
    assert get_minute(page) == 0
    page.keyboard.press("]")
    assert (minute := get_minute(page)) == pytest.approx(recordings["flank"].dispatch_min, abs=0.11)
    page.keyboard.press("ArrowRight")
    assert minute < get_minute(page) < end_minute / 4
    page.keyboard.press("Space")
    expect(page.locator("#play")).to_have_text("Pause")
    expect(page.get_by_label("Minute")).not_to_have_value(f"{get_minute(page):g}")
    page.keyboard.press("Space")
    expect(page.locator("#play")).to_have_text("Play")
    page.keyboard.press("End")
    assert get_minute(page) == end_minute

    original = read_canvas(page)
    page.keyboard.press("+")
    assert not np.array_equal(read_canvas(page), original)
    page.keyboard.press("0")
    assert np.array_equal(read_canvas(page), original)
    page.get_by_role("button", name="Whole map").press("Enter")
    page.keyboard.press("Tab")
    for key in "ArrowDown", "Shift+ArrowLeft":
        page.keyboard.press(key)
    expect(page.locator(".readout").first).to_contain_text("Row 23, col 20:")
    assert get_minute(page) == end_minute


def test_playback_follows_the_speed_and_stops_at_the_end(open_page, recordings):
    page = open_page(recordings)
    end_minute = get_minute(page)
    page.get_by_label("Time", exact=True).fill("700")
    assert 0 < get_minute(page) < end_minute
    page.get_by_label("Speed").select_option("4")
    page.locator("#play").click()
    expect(page.get_by_label("Minute")).to_have_value(f"{end_minute:g}", timeout=5500)  # 6 s at 1x
    expect(page.locator("#play")).to_have_text("Play")


def test_drag_and_wheel_move_all_panels_of_one_fire(open_page, recordings):
    page = open_page({"a": recordings["flank"], "b": recordings["flank"]})
    show_cells_only(page)
    hover_cell(page, 10, 12)
    page.mouse.wheel(0, -100)
    expect(page.locator(".readout").last).to_contain_text("Row 10, col 12:")
    zoomed = read_canvas(page)
    page.mouse.down()
    hover_cell(page, 20, 25)
    page.mouse.up()
    expect(page.locator(".readout").last).to_contain_text("Row 10, col 12:")
    assert not np.array_equal(read_canvas(page), zoomed)
    assert np.array_equal(read_canvas(page, 0), read_canvas(page, 1))


def test_four_panels_fit_a_narrow_window(open_page, recordings):
    page = open_page({f"{index}" * 200: recordings["none"] for index in range(4)}, "w" * 200)
    page.set_viewport_size({"width": 320, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    assert [
        canvas.bounding_box()["width"] > 280 for canvas in page.locator(".map canvas").all()
    ] == [True] * 4
    expect(page.locator("#slider")).to_be_in_viewport()


@pytest.mark.parametrize("in_iframe", [False, True], ids=["file", "notebook"])
def test_user_names_stay_text(open_page, in_iframe):
    landscape = Landscape(np.zeros((9, 9), np.uint8), {MARKUP: FUELS["grass"]})
    fire = simulate(SCENARIOS["open"].replace(landscape=landscape))
    page = open_page({MARKUP: fire}, MARKUP, in_iframe=in_iframe)
    for selector in "h1", "h2", "#legend li:last-child":
        expect(page.locator(selector)).to_have_text(MARKUP)
    expect(page.locator("img")).to_have_count(0)
    expect(page.locator(".status")).to_have_text("81 cells burnt")


@pytest.mark.parametrize(("shape", "minutes"), [((1, 1), 0), ((3, 2600), None)])
def test_tiny_and_subsampled_maps_are_drawn(open_page, shape, minutes):
    fire = simulate(create_map_scenario(create_grass_fuel(*shape), crews=0), minutes=minutes)
    page = open_page(fire)
    expect(page.locator(".status")).to_contain_text(f"{fire.burnt_cells:,} cell")
    assert is_among(read_canvas(page), FIRE_SHADES).any()


def record_flank_and_none(scenario_name):
    incident = draw(SCENARIOS[scenario_name])
    return {"flank": record_episode(incident, Flank()), "none": record_episode(incident, NoCrews())}


@pytest.mark.parametrize("scenario_name", ["gale", "village", "lightning", "embers", "mixed"])
def test_page_of_a_hard_scenario_is_under_400_kb(scenario_name, tmp_path):
    save_picture(record_flank_and_none(scenario_name), path := tmp_path / "replay.html")
    assert path.stat().st_size < 400_000


def test_page_of_large_fires_is_under_5_mb_and_scrubs_without_a_stall(open_page, tmp_path):
    subjects = record_flank_and_none("large")
    subjects |= {"second": subjects["none"], "third": subjects["none"]}
    assert subjects["none"].outcome.burnt_cells > 500_000
    page = open_page(subjects)
    assert (tmp_path / "replay.html").stat().st_size < 5_000_000
    page.get_by_role("checkbox", name="Forecast").check()
    page.get_by_role("button", name="Whole map").click()
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def get_cpu_seconds():
        metrics = session.send("Performance.getMetrics")["metrics"]
        return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

    frame_seconds = []
    for position in range(0, 1001, 100):
        start_seconds = get_cpu_seconds()
        page.evaluate(
            "value => Object.assign(document.getElementById('slider'), {value}).oninput()", position
        )
        page.evaluate("new Promise(requestAnimationFrame)")
        frame_seconds.append(get_cpu_seconds() - start_seconds)
    assert max(frame_seconds) < 0.1


def test_page_replaces_only_an_earlier_page(recordings, tmp_path):
    for _ in range(2):
        save_picture(recordings, path := tmp_path / "replay.html")
    path.write_text("<!doctype html><p>notes")
    with pytest.raises(InputError, match="is not a replay page"):
        save_picture(recordings, path)


def test_invalid_page_requests_are_rejected(recordings, tmp_path):
    path = tmp_path / "replay.html"
    with pytest.raises(InputError, match="expected 1 to 4 subjects, got 5"):
        save_picture(dict.fromkeys("abcde", recordings["flank"]), path)
    with pytest.raises(InputError, match="expected minute >= 0, got -1"):
        save_picture(recordings, path, minute=-1)
    with pytest.raises(InputError, match=r"for a still image, got \.html"):
        save_figure(picture(recordings), path)
    assert not path.exists()
