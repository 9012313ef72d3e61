import pytest

from driftrl.core.errors import InputError
from driftrl.core.limits import whole_number
from driftrl.core.settings import Settings, format_spec, look_up, parse_spec


class Pace(Settings):
    step_size: float = 0.5
    restarts: bool = True


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("drift", ("drift", {})),
        (" drift: n-states = 4 , step=0.1, ", ("drift", {"n_states": "4", "step": "0.1"})),
        (r"C:\data\m.npz:noise=none", (r"C:\data\m.npz", {"noise": "none"})),
        ("cell-sleep:trace=C:/a=b.csv", ("cell-sleep", {"trace": "C:/a=b.csv"})),
        ('x:column = "Load, MW" ,hold=2', ("x", {"column": "Load, MW", "hold": "2"})),
        ('x:column=5" pipe,hold=2', ("x", {"column": '5" pipe', "hold": "2"})),
    ],
)
def test_specifications_are_split(spec, expected):
    assert parse_spec(spec) == expected


def test_settings_survive_being_written_as_text():
    pace = Pace(step_size=1e-7, restarts=False)
    assert Pace.checked(*parse_spec(format_spec("pace", pace.model_dump()))) == pace


@pytest.mark.parametrize("text", ["a,b=c", '"a"', '",', 'a","b', " a", "a=b"])
def test_any_text_survives_being_written_as_a_value(text):
    values = {"first": text, "second": text}
    assert parse_spec(format_spec("x", values)) == ("x", values)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("pace:step_size=1,step-size=2", "step_size is given twice"),
        ("pace:step_size=0,5", "expected key=value, not '5'"),
        ("pace:step_size=", "expected key=value"),
        ("pace:fast", "expected key=value after the colon"),
        ("pace:stepsize=1", "Did you mean 'step_size'"),
        ("pace:step_size=inf", "step_size=inf.*finite"),
        ("PACE:restarts=perhaps", "restarts=perhaps"),
        ("paec", "Did you mean 'pace'"),
    ],
)
def test_mistakes_name_the_key(spec, message):
    def settings():
        name, values = parse_spec(spec)
        return look_up("agent", name, {"pace": Pace}).checked(name, values)

    with pytest.raises(InputError, match=message):
        settings()


@pytest.mark.parametrize("value", [0, 101, 2.5, float("nan"), float("inf"), "3", None])
def test_whole_numbers_are_checked(value):
    assert whole_number("size", 1e2, 1, 100) == 100
    with pytest.raises(InputError, match="size"):
        whole_number("size", value, 1, 100)
