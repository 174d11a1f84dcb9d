"""What `-o` and `--schema` make of the names that they are given."""

from agent_notebook.testing import tool


def test_a_variable_that_the_turn_made_is_kept_and_any_other_gets_the_answer(kernel, model):
    model.respond = lambda request: "I tidied it." if request.results else tool("python", code=request.prompt)
    kernel.ok("import pandas as pd; raw = pd.DataFrame({'a': [1, None]}); five = 5")
    for flags, code, expected in (
        ("-o tidy", "tidy = raw.dropna()", "DataFrame"),
        ("-o raw", "raw['b'] = 1", "DataFrame"),
        ("-o five", "five = 5", "int"),
        ("-o five", "%time pass\nsix, five = 6, 5", "int"),
        ("-o _private", "_private: list = [1]", "list"),
        ("--bg -o later", "later = [1]", "list"),
        ("-o gone", "gone = 1; del gone", "str"),
        ("-o tidy", "print([tidy for tidy in (1, 2)])", "str"),
    ):
        kernel.ok(f"%%agent --allow python {flags}\n{code}")
        kernel.ok("_run.wait();")
        assert kernel.value(f"type({flags.split()[-1]}).__name__") == expected, code
