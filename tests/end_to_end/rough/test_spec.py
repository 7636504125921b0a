"""Schemathesis sends what the OpenAPI spec allows and what it forbids. `make fuzz` sends far more."""

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, assume, given, settings
from hypothesis import strategies as st
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance

from tests.support.nodes import Running

EXAMPLES = settings.default.max_examples // 12
NAMES_A_MODEL = "/v1/migration/generation"
"""An operator's request here makes the node fetch the model that it names, so this route gets an owner's key."""


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    running = Running(tmp_path_factory.mktemp("spec") / "data")
    running.client().remember("The kettle is on.")
    yield running
    running.close()


def statuses_of(operation, key):
    has_input = operation.body or list(operation.iter_parameters())
    modes = schemathesis.GenerationMode if has_input else [schemathesis.GenerationMode.POSITIVE]
    statuses = set()

    @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(st.one_of(*(operation.as_strategy(generation_mode=mode) for mode in modes)))
    def send(case):
        for part in (case.query, case.body):
            if isinstance(part, dict):
                part.pop("identity", None)  # or nearly every request would end at the 403
                part.pop("wait", None)  # or a long poll would take up to a minute
        assume(len(str(case.query).encode()) < 20_000)  # the HTTP server itself refuses a URL of over 64 KiB
        response = case.call(headers={"Authorization": f"Bearer {key}"}, timeout=60)
        statuses.add(response.status_code)
        assert response.status_code < 500, case.as_curl_command()
        case.validate_response(response, checks=[content_type_conformance, response_schema_conformance])

    send()
    return statuses


@pytest.mark.timeout(100 * EXAMPLES)
def test_every_reply_fits_the_spec_and_none_is_a_server_error(node):
    schema = schemathesis.openapi.from_url(f"{node.url}/openapi.json")
    statuses = set()

    for operation in (result.ok() for result in schema.get_all_operations()):
        statuses |= statuses_of(operation, node.key(role="owner" if operation.path == NAMES_A_MODEL else "operator"))

    assert statuses >= {200, 404, 422}
