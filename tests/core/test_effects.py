import pytest

from agent_notebook._turns.undo.effects import effects_in


@pytest.mark.parametrize(
    "call",
    [
        *(
            "df.to_csv('a')",
            "df.write_parquet(file='a')",
            "df.to_sql('t', con)",
            "open('a', mode='ab')",
            "np.save('a', x)",
        ),
        *("con.execute(query)", "con.sql('select 1; drop table t')", "os.remove('a')", "subprocess.run(['ls'])"),
    ],
)
def test_a_call_that_acts_outside_is_named(call):
    assert effects_in(f"x = [{call}]", {}) == [call]


@pytest.mark.parametrize(
    "call", ["df.to_csv()", "open('a')", "open('a', 'rb')", "con.execute(' SELECT 1;')", "s.replace(1, 2)"]
)
def test_one_that_only_reads_is_not(call):
    assert effects_in(call, {}) == []


def store(value):
    value.to_csv("secret-name.csv")


def tidy_up(value):
    store(value)


def test_magics_read_as_typed_and_a_notebooks_function_is_only_named():
    source = "get_ipython().system('rm a')\nget_ipython().run_line_magic('time', 'x')\ntidy_up(df)"
    assert effects_in(source, globals()) == ["!rm a", "tidy_up()"]
