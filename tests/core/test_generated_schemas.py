import json

import pytest
from jsonschema import Draft7Validator, Draft202012Validator
from support.schemas import as_sent, generated, is_expected

from agent_notebook._values.tables.schema import InvalidAnswer, parse_schema
from agent_notebook.testing._rules import check_tools


@pytest.mark.parametrize("seed", range(200))
def test_the_request_is_taken_and_only_a_valid_answer_comes_back(seed):
    case = generated(seed)
    schema = parse_schema(case.spec)
    request = json.loads(json.dumps(schema.request, allow_nan=False))
    check_tools([{"name": "StructuredOutput", "input_schema": request}])
    Draft7Validator.check_schema(request)

    valid = as_sent(schema, case.valid)
    for draft in (Draft7Validator, Draft202012Validator):
        draft(request).validate(valid)
    assert is_expected(schema.read(valid, json.dumps(valid))[0], case)
    with pytest.raises(InvalidAnswer):
        schema.read(as_sent(schema, case.invalid))
