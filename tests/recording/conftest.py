import pytest

import shim


class Verifier:
    """Runs jobs in `shim.verify` blocks, and returns the summary for both PASS and FAIL."""

    def __init__(self, record_path, capsys):
        self._record_path = record_path
        self._capsys = capsys

    def verify_job(self, job, path=None, **kwargs):
        try:
            with shim.verify(path or self._record_path, **kwargs):
                job()
        except shim.VerificationError as error:
            summary, expected_verdict = str(error), "FAIL: "
        else:
            summary, expected_verdict = self._capsys.readouterr().err, "PASS: "
        assert summary.splitlines()[-1].startswith(expected_verdict)
        return summary

    def compare_jobs(self, recorded_job, current_job, **kwargs):
        with shim.record(self._record_path):
            recorded_job()
        return self.verify_job(current_job, **kwargs)


@pytest.fixture
def record_path(tmp_path):
    return tmp_path / "a job's record"


@pytest.fixture
def verifier(record_path, capsys):
    return Verifier(record_path, capsys)
