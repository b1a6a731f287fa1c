from datetime import datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fire_sim import InputError
from fire_sim.gis.settings import WeatherFile
from fire_sim.gis.weather.files import MAX_ROWS, read_weather

KMH_PER_MPH = 1.609344


def read_timeline(file, **options):
    return read_weather(WeatherFile(file=file, **options), file.parent, [])


def read_approximate_rows(file, **options):
    return [
        pytest.approx(
            (
                weather.start_min,
                weather.wind_speed_kmh,
                weather.wind_from_deg,
                weather.humidity_percent,
            ),
            abs=0.05,
        )
        for weather in read_timeline(file, **options)
    ]


def create_hourly_table(count, first=datetime(2024, 7, 1), date_format="%Y-%m-%d %H:%M"):
    lines = (f"{first + timedelta(hours=n):{date_format}},{n % 50},90" for n in range(count))
    return "\n".join(["datetime,WS,WD", *lines])


LCD_HEADER = "STATION,DATE,REPORT_TYPE,SOURCE,HourlyAltimeterSetting,HourlyRelativeHumidity,"
LCD_HEADER += "HourlyWindDirection,HourlyWindGustSpeed,HourlyWindSpeed,REPORT_TYPE,SOURCE\n"
EXPORTS = {
    "FARSITE, English": (
        "RAWS_UNITS: English\nRAWS_ELEVATION: 800\n"
        "Year  Mth Day Time Temp RH HrlyPcp WS WindDir CloudCov\n"
        "2024\t7\t9\t2300\t88\t18\t0.00\t10\t240\t0\n2024 7 10 0 89 17 0.00 15 250 0",
        [(0, 18.51, 240, 18), (60, 27.76, 250, 17)],
    ),
    "FARSITE, metric and with no header": (
        "RAWS_ELEVATION: 8\nRAWS_UNITS: METRIC\nRAWS: 2\n"
        "2024 7 9 930 30 18 0 10 240 0\n2024 7 9 1000 31 17 0 15 250 0",
        [(0, 10, 240, 18), (30, 15, 250, 17)],
    ),
    "Open-Meteo": (
        "latitude,longitude,elevation,utc_offset_seconds,timezone\n39.7,-3.1,650,0,GMT\n\n"
        "time,wind_speed_10m (mp/h),wind_direction_10m (°)\n2024-07-09T14:15,1,1\n\n"
        "time,relative_humidity_2m (%),wind_speed_80m (mp/h),wind_speed_10m (mp/h),"
        "wind_direction_10m (°)\n2024-07-09T14:00,21,30,14,250\n2024-07-09T15:00,19,30,16,255\n"
        "2024-07-09T16:00,NaN,NaN,NaN,NaN\n\ntime,rain_sum (mm)\n2024-07-09,0",
        [(0, 14 * KMH_PER_MPH, 250, 21), (60, 16 * KMH_PER_MPH, 255, 19)],
    ),
    "Open-Meteo, Unix time": (
        "time,windspeed_10m (kn),winddirection_10m (°)\n1720533600,10,5\n1720534500,0,5",
        [(0, 18.52, 5, 30), (15, 0, 5, 30)],
    ),
    "a spreadsheet's serial dates": (
        "datetime;WS;WD\n43831,9930556;30;90\n43832;20;90\n43832,0417;10;90",
        [(0, 30, 90, 30), (10, 20, 90, 30), (70, 10, 90, 30)],
    ),
    "serial dates under the heading of times": (
        "time,WS,WD\n45482.5833333333,30,90\n45482.625,20,90",
        [(0, 30, 90, 30), (60, 20, 90, 30)],
    ),
    "hours with exponents": (
        "hour,WS,WD\n1.3E+01,20,27\n1.45E+01,22,28",
        [(0, 20, 27, 30), (90, 22, 28, 30)],
    ),
    "Environment Canada": (
        '"Station Name","Date/Time (LST)","Year","Month","Day","Time (LST)","Temp (°C)",'
        '"Rel Hum (%)","Rel Hum Flag","Wind Dir (10s deg)","Wind Dir Flag","Wind Spd (km/h)"\n'
        "A,2024-07-09 13:00,2024,07,09,13:00,30,25,,27,,20\n"
        "A,2024-07-09 14:00,2024,07,09,14:00\n"
        "A,2024-07-09 15:00,2024,07,09,15:00,30,,M,,,0",
        [(0, 20, 270, 25), (120, 0, 270, 25)],
    ),
    "Environment Canada, in French": (
        "Date/Heure (HNL),Hum. rel (%),Dir. du vent (10s deg),Vit. du vent (km/h)\n"
        '2024-07-09 13:00,25,36,"20,5"',
        [(0, 20.5, 0, 25)],
    ),
    "Environment Canada's data service": (
        "CLIMATE_IDENTIFIER,LOCAL_DATE,UTC_DATE,RELATIVE_HUMIDITY,WIND_DIRECTION,WIND_SPEED\n"
        "1,2024-07-09 13:00:00,2024-07-09T20:00:00,25,27,20",
        [(0, 20, 270, 25)],
    ),
    "NOAA LCD": (
        LCD_HEADER + "7,2024-07-09T22:53:00,FM-15,7,29.92,25,270,30,10,FM-15,7\n"
        "7,2024-07-09T23:59:00,SOD,6,,,,,,SOD,6\n7,2024-07-09T23:59:00,FM-16,7,29.9,26s,VRB,,5s,,",
        [(0, 10 * KMH_PER_MPH, 270, 25), (66, 5 * KMH_PER_MPH, 270, 26)],
    ),
    "NOAA LCD, metric": (
        LCD_HEADER + "U,2024-07-09T22:53:00,FM-15,7,1013.2,25,270,,5",
        [(0, 18, 270, 25)],
    ),
    "NOAA GHCNh": (
        "Station_ID|Year|Month|Day|Hour|Minute|wind_direction|wind_speed|wind_speed_Quality_Code|"
        "relative_humidity\nU|2024|07|09|13|53|270|5|1|25\nU|2024|07|09|14|10|999|2.5|1|24",
        [(0, 18, 270, 25), (17, 9, 270, 24)],
    ),
    "NOAA ISD": (
        'STATION,DATE,WND,TMP,DEW\n7,2024-07-09T13:00:00,"270,1,N,0050,1","+0300,1","+0100,1"\n'
        '7,2024-07-09T13:30:00,"999,9,9,9999,9","+9999,9","+9999,9"\n'
        '7,2024-07-09T14:00:00,"999,9,C,0000,1","+0300,1","+9999,9"',
        [(0, 18, 270, 28.9), (60, 0, 270, 28.9)],
    ),
    "Prometheus": (
        "HOURLY,HOUR,TEMP,RH,WD,WS,PRECIP\n01/07/2024,23,20,40,90,5,0\n02/07/2024,0,20,41,90,6,0",
        [(0, 5, 90, 40), (60, 6, 90, 41)],
    ),
    "FW21 in mph, at 20 ft": (
        "DateTime,Temperature(F),RelativeHumidity(%),Precipitation(in),WindSpeed(mph),"
        "WindAzimuth(degrees),SolarRadiation(W/m2),SnowFlag,GustSpeed(mph),GustAzimuth(degrees)\n"
        "2023-08-01T15:00:00-07:00,88,16,0,20,250,650,0,30,10",
        [(0, 37.01, 250, 16)],
    ),
    "FW21 in km/h, at 10 m": (
        "DateTime,RelativeHumidity(%),WindSpeed(kph),WindAzimuth(degrees)\n"
        "20230801T150000-0700,16,20,250\n20230801T153000-0700,15,21,255",
        [(0, 20, 250, 16), (30, 21, 255, 15)],
    ),
    "a height in the heading": ("20-ft wind speed (mph),WD\n20,90", [(0, 37.01, 90, 30)]),
    "an elevation of 20 ft": ("Elevation 20 ft\nWS,WD\n20,90", [(0, 20, 90, 30)]),
    "Synoptic": (
        "# STATION: A\nStation_ID,Date_Time,air_temp_set_1,relative_humidity_set_1,"
        "wind_speed_set_1,wind_direction_set_1,wind_gust_set_1,wind_cardinal_direction_set_1d\n"
        ",,Fahrenheit,%,Miles/hour,Degrees,Miles/hour,code\n"
        "A,2023-08-01T19:50:00Z,88,14,10,250,18,W\nA,2023-08-01T20:50:00Z,90,12,15,255,24,W",
        [(0, 16.09, 250, 14), (60, 24.14, 255, 12)],
    ),
    "ERA5": (
        "valid_time,u10,v10,d2m,t2m\n2022-07-15 12:00:00,5,0,283.15,303.15\n"
        "2022-07-15 13:00:00,0,-10,,303\n2022-07-15 14:00:00,3,4,303,303\n"
        "2022-07-15 15:00:00,NaN,4,303,303\n2022-07-15 16:00:00,0,0,303,303",
        [(0, 18, 270, 28.9), (60, 36, 0, 28.9), (120, 18, 216.87, 100), (240, 0, 216.87, 100)],
    ),
    "components with a unit": ("u (kn),v (kn),RH\n-10,0,20", [(0, 18.52, 90, 20)]),
    "a Unicode minus sign": (
        "valid_time,u10,v10,RH\n2022-07-15 13:00:00,0,\N{MINUS SIGN}10,20",
        [(0, 36, 0, 20)],
    ),
    "retyped Synoptic headings": (
        "Wind Speed Set 1 (kn),WIND_DIRECTION_SET_1\n10,9",
        [(0, 18.52, 9, 30)],
    ),
    "retyped FW21 headings": ("Wind Speed (mph),Wind Azimuth\n20,9", [(0, 37.01, 9, 30)]),
    "components beside speed": ("u,v,WS,WD,RH\n1,1,10,90,20", [(0, 10, 90, 20)]),
    "a dew point in Fahrenheit": ("WS,WD,temp_F,dew point (°F)\n5,9,86,50", [(0, 5, 9, 28.9)]),
    "NASA POWER": (
        "-BEGIN HEADER-\nWS10M MERRA-2 Wind Speed at 10 Meters (m/s)\n-END HEADER-\n"
        "YEAR,MO,DY,HR,RH2M,WS10M,WD10M\n2023,8,1,23,30,5,200\n2023,8,2,2,32,10,210",
        [(0, 18, 200, 30), (180, 36, 210, 32)],
    ),
    "a unit column": ("WS,WS Unit,WD\n4,m/s,200\n6,m/s,9", [(0, 14.4, 200, 30), (60, 21.6, 9, 30)]),
    "units that vary by row, under any heading": (
        "WS,Einheit,WD,rain unit,gust unit,state\n4,m/s,9,mm/h,mph,MS\n10,kt,9,mm/h,mph,MS",
        [(0, 14.4, 9, 30), (60, 18.52, 9, 30)],
    ),
    "a unit column for direction": ("WS,WD,WD_units\n4,3.1416,rad", [(0, 4, 180, 30)]),
    "a calm hour": ("WS,WD,RH\n12,250,30\n0,,45", [(0, 12, 250, 30), (60, 0, 250, 45)]),
    "radians": ("WS,WD (rad),RH\n10,3.1416,80", [(0, 10, 180, 80)]),
    "compass points": ("Wind speed (m/s);Wind direction;RH [%]\n5;SW;41%", [(0, 18, 225, 41)]),
    "more commas than semicolons": (
        "Wind speed, m/s;Wind direction, deg\n2,5;90,5\n5,0;91,5",
        [(0, 9, 90.5, 30), (60, 18, 91.5, 30)],
    ),
    "a row of units": ("WS,WD (°)\nknots,°\n10,90\n---", [(0, 18.52, 90, 30)]),
    "a unit in the title": ("Winds in mph\nWS,WD\n10,90", [(0, 10 * KMH_PER_MPH, 90, 30)]),
    "a unit in the heading": ("wind_speed_ms,wind_from_deg\n10,90", [(0, 36, 90, 30)]),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_provider_export_is_parsed_unmodified(write_table, name):
    text, expected = EXPORTS[name]
    assert read_approximate_rows(write_table(text)) == expected


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encoding_is_detected(write_table, encoding):
    assert read_approximate_rows(write_table("Año 2024\nWS\tWD (°)\n5\t90", encoding)) == [
        (0, 5, 90, 30)
    ]


@pytest.mark.parametrize(
    ("heading", "times", "starts"),
    [
        ("datetime", ["2020-01-01 13:00", "2020-01-01 13:10", "2020-01-01 13:20"], [0, 10, 20]),
        ("datetime", ["22/05/25 20:00"] * 3, [0, 60, 120]),
        ("datetime", ["7/1/2024 11:00 PM", "7/2/2024 1:00 AM"], [0, 120]),
        ("datetime", ["01/01/30 11:00 PM", "01/02/30 1:00 AM"], [0, 120]),
        ("datetime", ["2024-11-03T01:30-06:00", "2024-11-03T01:00-07:00"], [0, 30]),
        ("datetime", ["11/03/2024 01:30 -0600", "11/03/2024 01:00 -0700"], [0, 30]),
        ("datetime", ["11/03/2024 01:30 MDT", "11/03/2024 01:00 MST"], [0, 30]),
        ("datetime", ["11/03/2024 01:30 UTC-6", "11/03/2024 01:00 UTC-7"], [0, 30]),
        ("datetime", ["11/03/2024 01:30 XYZ", "11/03/2024 02:00 XYZ"], [0, 30]),
        ("date,time,tz", ["27.10.2024,2:30,CEST", "27.10.2024,2:00,CET"], [0, 30]),
        ("datetime,UTC offset", ["2024-10-27 02:30,2", "2024-10-27 02:00,1"], [0, 30]),
        ("YEAR,MO,DY,HR", ["2023,8,1,22", "2023,8,2,1"], [0, 180]),
        ("YY,MM,DD,hh,mm", ["23,12,31,23,50", "24,1,1,0,10"], [0, 20]),
        ("year,DOY,hour", ["2024,366,23", "2025,1,1"], [0, 120]),
        ("date,time", ["1.7.2024,23:30", "1.7.2024,24:00", "2.7.2024,0:15"], [0, 30, 45]),
        ("date,time", ["2024-07-01,22:00", "2024-07-01,23:00", "2024-07-01,0:30"], [0, 60, 150]),
        ("time", ["23:00", "23:30", "00:30"], [0, 30, 90]),
        ("time", ["6:00 AM", "8:00 PM"], [0, 840]),
        ("time", ["0930", "1000"], [0, 30]),
        ("time (min)", ["0", "15"], [0, 15]),
        ("hour", ["22", "1"], [0, 180]),
        ("hour", ["0", "24", "48"], [0, 1440, 2880]),
        ("date", ["2024-07-01", "2024-07-02"], [0, 1440]),
    ],
)
def test_distinct_timestamps_set_start_minutes(write_table, heading, times, starts):
    lines = [f"{time},{speed},90" for speed, time in enumerate(times)]
    assert read_approximate_rows(write_table("\n".join([f"{heading},WS,WD", *lines]))) == [
        (start, speed, 90, 30) for speed, start in enumerate(starts)
    ]


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(
    st.datetimes(datetime(2001, 1, 1), datetime(2030, 1, 1)),
    st.sampled_from(["%Y-%m-%dT%H:%M", "%d/%m/%Y %H:%M", "%m/%d/%y %I:%M %p", "%Y/%m/%d %H:%M"]),
    st.booleans(),
)
def test_dates_parse_in_any_format_and_row_order(tmp_path_factory, first, date_format, reverse):
    header, *lines = create_hourly_table(30, first, date_format).splitlines()
    file = tmp_path_factory.mktemp("weather") / "table.csv"
    file.write_text("\n".join([header, *(lines[::-1] if reverse else lines)]))
    assert read_approximate_rows(file) == [(60 * n, n, 90, 30) for n in range(30)]


def test_long_record_requires_start_and_is_read_from_it(write_table):
    file = write_table(create_hourly_table(24 * 60))
    with pytest.raises(InputError, match=r"2024-07-01T00:00 to 2024-08-29T23:00.*--start"):
        read_timeline(file)
    timeline = read_approximate_rows(file, start="2024-07-02T01:45")
    assert (timeline[:2], len(timeline)) == ([(0, 25, 90, 30), (15, 26, 90, 30)], 385)
    assert read_timeline(file, start=datetime(2024, 8, 29, 22))[-1].file_end == ("table.csv", 120)
    for start in "2024-06-30T23:00", "2024-08-30":
        with pytest.raises(InputError, match="but none at"):
            read_timeline(file, start=start)


def test_case_weather_provides_rows_and_fire_weather_codes(case_directory, write_table):
    assert read_approximate_rows(case_directory / "Weather.csv") == [
        (0, 12.5, 225, 32),
        (60, 18, 240.5, 28.5),
        (120, 9.25, 270, 30),
    ]
    timeline = read_timeline(case_directory / "Weather.csv", row_min=10)
    assert (timeline[-1].file_end, timeline[0].ffmc) == (("Weather.csv", 30), None)
    timeline = read_timeline(write_table("WS,WD,FFMC,BUI\n5,90,90.5,99\n5,90,91,"))
    assert [(weather.ffmc, weather.bui) for weather in timeline] == [(90.5, 99), (91, 99)]


def test_start_selects_from_split_date_columns(write_table):
    file = write_table(
        "YEAR,MO,DY,HR,RH,WS,WD\n2023,8,1,23,32,12,9\n2023,8,2,1,37,24,9\n2023,8,2,2,40,30,9"
    )
    assert read_approximate_rows(file, start="2023-08-02T01:00") == [
        (0, 24, 9, 37),
        (60, 30, 9, 40),
    ]


def test_options_override_height_and_units(write_table):
    file = write_table("WS (mph),unit,WD\n10,m/s,90")
    options = {"speed_column": "WS (km/h)", "wind_height": "20ft"}
    assert read_approximate_rows(file, **options) == [(0, 11.5, 90, 30)]
    file = write_table("east,north,T,Td\n0,5,30,10")
    options = {"u_column": "east (m/s)", "v_column": "north (m/s)", "temperature_column": "T (C)"}
    assert read_approximate_rows(file, **options) == [(0, 18, 180, 28.9)]
    with pytest.raises(InputError, match="omit --wind-direction"):
        read_timeline(file, **options, wind_direction="to")
    with pytest.raises(InputError, match="u10 is a wind component, not a speed"):
        read_timeline(write_table("u10,v10\n1,2"), speed_column="u10", direction_column="v10")


@pytest.mark.parametrize(("name", "cause"), [("wind.nc", "got a grid"), ("a.xlsx", "as CSV")])
def test_binary_format_error_names_the_format(tmp_path, name, cause):
    (tmp_path / name).write_bytes(bytes(range(256)))
    with pytest.raises(InputError, match=cause):
        read_timeline(tmp_path / name)


def test_columns_and_series_can_be_selected_by_name(write_table):
    file = write_table(
        "Scenario,Hora,Vel,Rumbo,HR\nDry,1:00,9,9,9\nMean,1:00,5,9,40\nMean,1:30,6,9,41"
    )
    names = {"speed_column": "Vel (m/s)", "direction_column": "rumbo", "time_column": "Hora"}
    names |= {"series": "Mean"}
    assert read_approximate_rows(file, **names, humidity_column="HR") == [
        (0, 18, 9, 40),
        (30, 21.6, 9, 41),
    ]
    assert read_timeline(file, **names, humidity_column="none")[0].humidity_percent == 30
    with pytest.raises(InputError, match="--humidity-column: unknown column 'HRR'; did you mean"):
        read_timeline(file, **names, humidity_column="HRR")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("WS,Rumbo\n1,20", "no header with wind speed and .*--direction-column.*'WS,Rumbo'"),
        ("WS,WD\n", "no rows"),
        ("WS,WD,RH\n10,5,200,30", "line 2: expected at most 3 values, one per heading, got 4"),
        ("WS,WD,RH\n10,200,30\n\n11,,30", "line 4: WD is empty"),
        ("WS,WD\n-9999,20", "WS is '-9999'; expected a number from 0 to 300"),
        ("WS,WD\nnan,20", "WS is 'nan'"),
        ("WS,WD,RH\n10,20,0.35", "like a fraction"),
        ("WS (Bft),WD\n3,20", "WS is in 'Bft'.*--speed-column"),
        ("WS (10 m),WD\n3,20", "WS is in '10 m'"),
        ("WS,WD (%)\n3,20", "WD is in '%'"),
        ("WS,WD,humidity (g/kg)\n3,20,5", "humidity is in 'g/kg'"),
        ("wind_speed,WD\n3,20", "wind_speed states no unit"),
        ("mph or m/s\nWS,WD\n3,20", "WS is in 'm/s or perhaps mph'"),
        ("WS,WD,wind speed\n3,20,4", "both 'WS' and 'wind speed' give speed"),
        ("WS,WD,WS\n3,20,4", "column WS is duplicated"),
        ("WS,WD,TMP,Feuchte\n3,20,25,75", "and 'Feuchte' may.*--humidity-column"),
        ("WS,WD,HR\n3,20,21\n3,20,22", "and 'HR' may"),
        ("year,month,day,WS,WD,HR\n2024,7,1,3,20,45\n2024,7,2,3,20,22", "and 'HR' may"),
        ("WS,WS unit,WD\n3,Bft,20", "WS is in 'Bft'"),
        ("WS (mph),unit,WD\n3,m/s,20", "state different units for WS.*--speed-column"),
        ("u,v,RH\n3,4,20", r"u states no unit.*--u-column 'u \(km/h\)'"),
        ("WS,WD,T,Td\n3,20,60,40", "unit is not stated.*--temperature-column"),
        ("datetime,WS,WD\n1/2/24 1:00 XDT,3,9\n1/2/24 1:30 XST,3,9", "line 2.*no known UTC offset"),
        ("datetime,WS,WD\n2024-01-02T01:00Z,3,9\n2024-01-02T02:00,3,9", "line 3.*no known UTC"),
        ("year,mes,dia,WS,WD,RH\n2024,7,1,3,9,9\n2024,7,2,3,9,9", "no recognised month and day"),
        ("Zeit,WS,WD,RH\n2024070101,3,9,9\n2024070104,3,9,9", "'Zeit' seems to contain times"),
        ("ncols 2\nnrows 1\n3 4", "got a grid.*whole map; set --wind-speed and --wind-from[^-]*$"),
        ("ENGLISH\n8 10 0 5 270 0", "add a header line"),
        ("WS,WD" + "\n" * 200_001, "at most 200,000 lines"),
        ("Zeit,WS,WD\n13:00,3,20\n13:10,3,20", "'Zeit' seems to contain times.*--time-column"),
        ("time,WS,WD\n0,3,20\n10,3,20", "time is '0', in no known unit"),
        ("time,WS,WD\n13:00,3,20\nlater,3,20", "line 3: expected a date or time, got 'later'"),
        ("time,WS,WD\n13:00,3,20\n14:00,4,20\n13:00,5,20", "line 4: has the time of line 2"),
        ("Scenario,WS,WD\nA,1,9\nB,3,9", "contains 'A', 'B'; choose one with --series"),
        ("Scenario,WS,WD\nMean,1,9\nDry,3,9", "contains 'Mean', 'Dry'"),
        ("Scenario,WS,WD\nDry,1,9\nMean,3,9", "contains 'Dry', 'Mean'"),
        ("WS,WD\n" + "1,2\n" * (MAX_ROWS + 1), "expected at most 1,000 rows, got 1,001"),
    ],
    ids=lambda value: value[:20],
)
def test_invalid_weather_error_names_file_and_cause(write_table, text, cause):
    with pytest.raises(InputError, match=rf"table\.csv.*{cause}"):
        read_timeline(write_table(text))
