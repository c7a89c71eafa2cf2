"""The order of hooks, their predicates, and the recovery from a hook's error."""

import pytest

from shim.core.call import Call, HookWrapper, ReturnValue, transform_result
from shim.core.counters import get_call_count
from shim.core.errors import InvalidArgumentError
from shim.core.patch import Patch
from shim.engine.dispatch import RegisteredHook, build_hook_chain, run_hooks


class Dispatcher:
    """Runs hooks around a function that doubles an integer, and records what happens."""

    def __init__(self, *hooks, skip_if=None, is_unverified=True):
        self.wrapped_arguments, self.reported_names = [], []
        registered_hooks = [
            RegisteredHook(Patch(f"patch-{index}", "", (), "", None), hook, skip_if)
            for index, hook in enumerate(hooks)
        ]
        on_error = self.report_error if is_unverified else None
        self.first_node = build_hook_chain(registered_hooks, on_error)

    def report_error(self, patch, error):
        self.reported_names.append(patch.name)

    def double_value(self, value):
        self.wrapped_arguments.append(value)
        if not isinstance(value, int):
            raise TypeError("value must be an int")
        return 2 * value

    def dispatch_call(self, value):
        attributes = {"positions": {"value": 0}, "first_parameter": "value"}
        call = type("Call", (Call,), {"wrapped": self.double_value, **attributes})()
        call.args, call.kwargs, call.first_argument = (value,), {}, value
        return run_hooks(self.first_node, call)


def define_in_shim(source):
    """Evaluate `source` as if a patch module defined it, since errors are attributed by module."""
    return eval(source, {**globals(), "__name__": "shim.patches.example"})


def increment_argument(call):
    return call.with_first_argument(call.first_argument + 1)


def test_hooks_run_in_order_around_one_wrapped_call():
    dispatcher = Dispatcher(
        lambda call: transform_result(call, str),
        increment_argument,
        lambda call: None,
        lambda call: HookWrapper(lambda call_next, call: -call_next(call)),
    )
    initial_counts = [get_call_count(f"patch-{index}") for index in range(4)]
    assert dispatcher.dispatch_call(1) == "-4"
    assert dispatcher.wrapped_arguments == [2]
    new_counts = [get_call_count(f"patch-{index}") - initial_counts[index] for index in range(4)]
    assert new_counts == [1, 1, 0, 0]


def test_return_value_skips_later_hooks_and_wrapped_function():
    dispatcher = Dispatcher(lambda call: ReturnValue("result"), pytest.fail)
    assert dispatcher.dispatch_call(1) == "result"
    assert dispatcher.wrapped_arguments == []


@pytest.mark.parametrize(("value", "expected"), [(0, 0), (1, 6)])
def test_adjacent_hooks_share_one_predicate_call(value, expected):
    predicate_arguments = []

    def is_zero(first_argument, args, kwargs):
        predicate_arguments.append(first_argument)
        return first_argument == 0

    dispatcher = Dispatcher(increment_argument, increment_argument, skip_if=is_zero)
    assert dispatcher.dispatch_call(value) == expected
    assert predicate_arguments == [value]


@pytest.mark.parametrize(
    "source",
    [
        "lambda call: call.removed_name",
        "lambda call: transform_result(call, lambda result: result.removed_name)",
    ],
)
def test_incompatible_hook_is_reported_and_wrapped_function_runs_once(source):
    dispatcher = Dispatcher(lambda call: None, define_in_shim(source))
    assert dispatcher.dispatch_call(1) == 2
    assert (dispatcher.wrapped_arguments, dispatcher.reported_names) == ([1], ["patch-1"])


def test_incompatible_predicate_is_reported():
    predicate = define_in_shim("lambda first_argument, args, kwargs: kwargs['removed_name']")
    dispatcher = Dispatcher(increment_argument, skip_if=predicate)
    assert dispatcher.dispatch_call(1) == 2
    assert dispatcher.reported_names == ["patch-0"]


def test_invalid_input_raises_upstream_error_and_reports_no_patch():
    dispatcher = Dispatcher(define_in_shim("lambda call: call.first_argument + 1"))
    with pytest.raises(TypeError, match="value must be an int") as raised:
        dispatcher.dispatch_call("text")
    assert raised.value.__context__ is None
    assert dispatcher.reported_names == []


def test_deliberate_error_propagates_although_wrapped_function_would_succeed():
    raise_error = define_in_shim("lambda error: lambda call: (_ for _ in ()).throw(error)")
    dispatcher = Dispatcher(raise_error(InvalidArgumentError("no such file")))
    with pytest.raises(ValueError, match="no such file"):
        dispatcher.dispatch_call(1)
    assert (dispatcher.wrapped_arguments, dispatcher.reported_names) == ([], [])


def test_error_from_user_code_propagates():
    dispatcher = Dispatcher(define_in_shim("lambda call: call.first_argument()"))
    with pytest.raises(KeyError):
        dispatcher.dispatch_call(lambda: {}["missing"])
    assert (dispatcher.wrapped_arguments, dispatcher.reported_names) == ([], [])


def test_hook_error_propagates_on_verified_version():
    dispatcher = Dispatcher(define_in_shim("lambda call: call.removed_name"), is_unverified=False)
    with pytest.raises(AttributeError, match="removed_name"):
        dispatcher.dispatch_call(1)
