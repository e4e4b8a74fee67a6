import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from bayesreduce import BPF, load, save
from bayesreduce.prepare import ColumnEncoder
from bayesreduce.prepare.dates import parse_dates

MINUTES = np.random.default_rng(0).integers(3 * 365 * 1440, size=200)
MOMENTS = pd.Series(pd.Timestamp("2019-01-01") + pd.to_timedelta(MINUTES, "min"))
SPELLINGS = {
    "D": "%Y-%m-%d|%Y/%m/%d|%Y.%m.%d|%d/%m/%Y|%m/%d/%Y|%d.%m.%Y|%d-%m-%Y|%m/%d/%y|%d.%m.%y|%d-%b-%y|%d%b%Y"
    "|%d %B %Y|%B %d, %Y|%b. %d %Y|%A, %d %B %Y|%Y-%b-%d",
    "min": "%Y-%m-%dT%H:%M:%S|%Y-%m-%d %H:%M|%Y-%m-%dT%H:%M:%S.%fZ|%Y-%m-%d %H:%M:%S UTC|%m/%d/%Y %I:%M %p"
    "|%d.%m.%Y, %H:%M|%d%b%Y:%H:%M:%S|%a, %d %b %Y %H:%M:%S +0000",
    "M": "%Y-%m|%b %Y|%m/%Y",
}


def column(cells, **others):
    return pd.DataFrame({"sown": cells, **others})


@pytest.mark.parametrize(
    ("unit", "spelling"), [(unit, each) for unit, text in SPELLINGS.items() for each in text.split("|")]
)
def test_dates_as_text_give_the_features_of_dates(unit, spelling):
    dates = MOMENTS.dt.to_period(unit).dt.to_timestamp().where(MOMENTS.index != 5)
    texts, encoder = column(dates.dt.strftime(spelling)), ColumnEncoder()
    expected = ColumnEncoder().fit_transform(column(dates))
    assert_allclose(encoder.fit_transform(texts), expected, rtol=1e-12)
    for new in (texts, column(dates), column(dates.astype(str)), texts.astype("category")):
        assert_allclose(encoder.transform(new), expected, rtol=1e-12)
    assert_allclose([encoder.transform(texts[i : i + 1])[0] for i in range(12)], expected[:12], rtol=1e-12)


def test_offsets_halves_of_the_day_and_gaps():
    cells = [
        "1970-01-02T06:00+06:00",
        "Jan 1st, 1970 12:00 AM",
        "1 January 1970 12:00 pm",
        "NA",
        "-",
        "NaT",
        None,
    ]
    assert_allclose(parse_dates(cells, "t").days, [1, 0, 0.5, *[np.nan] * 4])


@pytest.mark.parametrize(("seen", "day"), [("13/01/1970", 31), ("01/13/1970", 1)])
def test_the_order_of_day_and_month_is_learnt_and_saved(seen, day, tmp_path):
    save(ColumnEncoder(repair=False).fit(column([seen, "01/01/1970"])), tmp_path / "encoder.skops")
    encoder = load(tmp_path / "encoder.skops")
    assert encoder.transform(column(["01/02/1970"])).item() == day
    with pytest.raises(ValueError, match=r"'sown' needs dates with the (day|month) first, but has"):
        encoder.transform(column([f"{seen[3:5]}/{seen[:2]}/1970"]))


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["01/02/2021", "03/04/2021"], "'01/02/2021', and no cell tells whether the day or the month"),
        (["21-06-16", "21-12-28", "22-01-03"], "whether the year comes first"),
        (["25/06/65", "13/01/72"], "'25/06/65', and no cell tells the century"),
        ([*MOMENTS[:20].astype(str), "soon"], "needs dates, but has 'soon'"),
        ([*MOMENTS[:20].astype(str), "2021-02-30"], "needs dates, but has '2021-02-30'"),
    ],
)
def test_dates_in_doubt_are_refused_by_their_cause(cells, cause):
    with pytest.raises(ValueError, match=cause):
        ColumnEncoder().fit(column(cells))


def test_new_dates_in_doubt_are_refused():
    with pytest.raises(ValueError, match="whether the day or the month"):
        ColumnEncoder().fit(column(MOMENTS)).transform(column(["01/02/2021"]))


@pytest.mark.parametrize(
    "cells",
    [
        ["1.2.3", "1.10.12", "2.0.1"],
        ["10-20", "20-30", "30-40"],
        ["May", "June", "July"],
        ["SEPT2", "MARCH1", "DEC1"],
        [f"{year}-{year % 100 + 1:02}" for year in range(2003, 2013)],
        ["2021-01-01", "control", "treated"],
        ["45-67-89", "12-34-56", "11-11-11"],
        pd.Categorical(["2021-01-01", "2021-01-02"]),
    ],
)
def test_other_text_stays_a_category(cells):
    assert sorted(ColumnEncoder().fit(column(cells), np.arange(len(cells)) % 2).types_.categories) == [0]


def test_a_class_that_follows_a_written_date_is_learnt():
    table = column(MOMENTS.dt.strftime("%d/%m/%Y"), weight=np.random.default_rng(0).normal(size=200))
    y = MOMENTS.median() < MOMENTS
    assert BPF(random_state=0).fit(table[:150], y[:150]).score(table[150:], y[150:]) > 0.93


@pytest.mark.parametrize(("day_first", "day"), [(True, 31), (False, 1)])
def test_the_reader_of_a_file_hands_on_the_order(day_first, day):
    table = column(pd.to_datetime(["1970-01-01", "1970-03-01"]))
    table.attrs["day_first"] = {"sown": day_first}
    assert ColumnEncoder(repair=False).fit(table).transform(column(["01/02/1970"])).item() == day
