"""Virtual environments outside the checkout, in which the tests install and activate the shim."""

import sys

from tests.support import run_python

PRINT_IS_ACTIVE = "import sys; print('shim' in sys.modules)"


def run_uv(*arguments):
    run_python("-m", "uv", "-q", *arguments)


class VirtualEnvironment:
    def __init__(self, path, *requirements, base_python=sys.executable):
        self.path = path
        self.executable = path / "bin" / "python"
        run_uv("venv", "-p", base_python, path)
        run_uv("pip", "install", "-p", self.executable, *requirements)
        (self.site_packages,) = path.glob("lib/python*/site-packages")

    def run_program(self, name, *arguments, env=(), **kwargs):
        # Bytecode caching makes every import after the first one faster.
        env = {"PYTHONPATH": "", "PYTHONDONTWRITEBYTECODE": "", **dict(env)}
        executable = self.path / "bin" / name
        return run_python(*arguments, executable=executable, cwd=self.path, env=env, **kwargs)

    def run_python(self, *arguments, **kwargs):
        return self.run_program("python", *arguments, **kwargs)

    def run_shim(self, *arguments, **kwargs):
        return self.run_python("-m", "shim", *arguments, **kwargs)

    def run_console_script(self, *arguments, **kwargs):
        return self.run_program("transformers-shim", *arguments, **kwargs)

    def list_site_packages(self):
        """Return the top-level entries, and the cached bytecode of the shim's start-up module."""
        paths = {*self.site_packages.iterdir(), *self.site_packages.glob("__pycache__/*shim*")}
        return paths - {self.site_packages / "__pycache__"}
