"""Every way to take uet into another project, with both compilers and both ends of the range of Asio.

It builds the library six times, unoptimised, so it is run by `./dev test package` and not with the other tests.
UET_NEWEST_ASIO names the include directory of the newest Asio.
"""

import os
import shlex
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
SOURCE = HERE.parents[1]
GCC, CLANG = "g++", "clang++-19"
SYSTEM_ASIO = Path("/usr/include")
NEWEST_ASIO = Path(os.environ.get("UET_NEWEST_ASIO", "/nonexistent"))
JOBS = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", str(os.cpu_count()))

needs_newest_asio = unittest.skipUnless((NEWEST_ASIO / "asio.hpp").exists(), "set UET_NEWEST_ASIO, or install micromamba")


def attempt(*argv, **how):
    return subprocess.run(list(map(str, argv)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=1800,
                          **how)


def run(*argv, **how):
    done = attempt(*argv, **how)
    if done.returncode != 0:
        raise AssertionError(f"`{shlex.join(done.args)}` failed:\n{done.stdout[-6000:]}")
    return done.stdout


def build(source, into, compiler, *settings):
    run("cmake", "-S", source, "-B", into, "-GNinja", f"-DCMAKE_CXX_COMPILER={compiler}", "-DCMAKE_BUILD_TYPE=None",
        "-DCMAKE_UNITY_BUILD=ON", "-DCMAKE_UNITY_BUILD_BATCH_SIZE=0", *settings)
    run("cmake", "--build", into, "--parallel", JOBS, "--", "-k0")
    return into


def copy_of_source(into):
    """What a commit of the working tree would hold."""
    for name in run("git", "-C", SOURCE, "ls-files", "--cached", "--others", "--exclude-standard").splitlines():
        if (SOURCE / name).exists():
            (into / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(SOURCE / name, into / name)
    return into


class InScratch(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory(prefix="uet package ")
        cls.addClassCleanup(scratch.cleanup)
        cls.scratch = Path(scratch.name)


class Installed:
    """Builds uet, installs it, moves the prefix, and hides the build, before any test."""

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.built = build(SOURCE, cls.scratch / "build", cls.compiler, "-DUET_WERROR=ON", "-DUET_WITH_PMIX=ON",
                          f"-DUET_ASIO_INCLUDE_DIR={cls.asio}", f"-DBUILD_SHARED_LIBS={cls.shared}",
                          f"-DUET_BUILD_PROGRAMS={cls.programs}", "-DCMAKE_INSTALL_LIBDIR=lib")
        run("cmake", "--install", cls.built, "--prefix", cls.scratch / "staging")
        cls.prefix = (cls.scratch / "staging").rename(cls.scratch / "prefix")
        cls.before_hiding_the_build()
        shutil.rmtree(cls.built)

    @classmethod
    def before_hiding_the_build(cls):
        pass

    def pkg_config(self, *arguments):
        environment = {**os.environ, "PKG_CONFIG_PATH": str(self.prefix / "lib/pkgconfig")}
        return shlex.split(run("pkg-config", *arguments, env=environment))

    def check_components(self, program):
        self.assertRegex(run(program), r"\Ahi from 10\.0\.0\.1:4793\n.*no PMIx launcher")

    def test_installs_the_kind_of_library_asked_for(self):
        kinds = {each.suffix for each in self.prefix.glob("lib/libuet*") if each.suffix in (".a", ".so")}
        self.assertEqual(kinds, {".so" if self.shared else ".a"})
        if self.programs:
            self.assertEqual(run(self.prefix / "bin/uet", "--version").split()[1:], self.pkg_config("--modversion", "uet"))

    def test_find_package(self):
        found_here = f"-DCMAKE_PREFIX_PATH={self.prefix}"
        run(build(HERE / "outside", self.scratch / "outside", self.compiler, found_here) / "app")
        self.check_components(build(HERE / "components", self.scratch / "components", self.compiler, found_here) / "app")

    def test_pkg_config(self):
        program = self.scratch / "by pkg-config"
        run(self.compiler, "-std=c++20", HERE / "components/app.cpp", "-o", program, f"-Wl,-rpath,{self.prefix}/lib",
            *self.pkg_config("--cflags", "--libs", "uet-sim", "uet-pmix", "fmt"))
        self.check_components(program)


class HeadersAlone:
    def test_every_header_compiles_alone(self):
        headers = sorted((self.prefix / "include").rglob("*.hpp"))
        self.assertEqual(len(headers), len(list((SOURCE / "include").rglob("*.hpp"))))
        for header in headers:
            with self.subTest(header.name):
                run(self.compiler, "-std=c++20", "-fsyntax-only", "-Wall", "-Wextra", "-Wpedantic", "-Werror",
                    *self.pkg_config("--cflags", "uet"), "-xc++", "-", input=f'#include "{header}"\n')


class StaticGccSystemAsio(Installed, HeadersAlone, InScratch):
    compiler, asio, shared, programs = GCC, SYSTEM_ASIO, False, True

    @classmethod
    def before_hiding_the_build(cls):
        run("cpack", "-B", cls.scratch, cwd=cls.built)

    def test_deb_holds_a_package_that_works_and_needs_only_real_packages(self):
        [deb] = self.scratch.glob("uet_*.deb")
        needed = [each.split()[0] for each in run("dpkg-deb", "--field", deb, "Depends").split(",")]
        self.assertLessEqual({"libasio-dev", "libfmt-dev", "libstdc++6"}, set(needed))
        run("dpkg-query", "--show", *needed)
        run("dpkg-deb", "--extract", deb, self.scratch / "root")
        usr = self.scratch / "root/usr"
        run(usr / "bin/uet", "--version")
        run(build(HERE / "outside", self.scratch / "from deb", GCC, f"-DCMAKE_PREFIX_PATH={usr}") / "app")

    def link_app(self, compiler, *flags):
        return attempt(compiler, "-std=c++20", *flags, HERE / "outside/app.cpp", "-o", self.scratch / "app",
                       *self.pkg_config("--cflags", "--libs", "uet"))

    def assert_refused(self, *flags):
        done = self.link_app(GCC, *flags)
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("library_must_be_built_with_this_asio", done.stdout)

    def test_the_other_compiler_can_use_it(self):
        done = self.link_app(CLANG)
        self.assertEqual(done.returncode, 0, done.stdout)
        run(self.scratch / "app")

    def test_other_asio_settings_do_not_link(self):
        self.assert_refused("-DASIO_DISABLE_EPOLL")

    @needs_newest_asio
    def test_another_asio_does_not_link(self):
        self.assert_refused("-isystem", NEWEST_ASIO)


class SharedClangSystemAsio(Installed, InScratch):
    compiler, asio, shared, programs = CLANG, SYSTEM_ASIO, True, False


@needs_newest_asio
class StaticGccNewestAsio(Installed, InScratch):
    compiler, asio, shared, programs = GCC, NEWEST_ASIO, False, False


@needs_newest_asio
class SharedClangNewestAsio(Installed, HeadersAlone, InScratch):
    compiler, asio, shared, programs = CLANG, NEWEST_ASIO, True, True


class BuiltAlongside(InScratch):
    def check_only_the_library_is_built(self, built):
        run(built / "app")
        made = {each.name for each in built.rglob("*") if each.is_file() and (each.suffix == ".a" or os.access(each, os.X_OK))
                and not {"CMakeFiles", "uet-src"} & set(each.parts)}
        self.assertEqual(made, {"app", "libuet.a"})
        run("cmake", "--install", built, "--prefix", self.scratch / "nothing")
        self.assertFalse((self.scratch / "nothing").exists())

    def test_fetch_content_from_a_git_url(self):
        repository = copy_of_source(self.scratch / "repository")
        run("git", "init", "--initial-branch=main", repository)
        run("git", "add", ".", cwd=repository)
        run("git", "-c", "user.name=test", "-c", "user.email=test@invalid", "commit", "-m", "All", cwd=repository)
        self.check_only_the_library_is_built(
            build(HERE / "fetched", self.scratch / "fetched", CLANG, f"-DUET_GIT_URL={repository.as_uri()}"))

    def test_add_subdirectory_with_no_optional_dependency(self):
        for name in ("embedded", "outside"):
            shutil.copytree(HERE / name, self.scratch / name)
        copy_of_source(self.scratch / "embedded/third_party/uet")
        built = build(self.scratch / "embedded", self.scratch / "build", GCC, "-DUET_WERROR=ON",
                      *(f"-DUET_WITH_{part}=OFF" for part in ("URING", "VERBS", "OPENSSL")))
        self.check_only_the_library_is_built(built)
        self.assertNotRegex(run("ldd", built / "app"), "uring|verbs|crypto")


if __name__ == "__main__":
    unittest.main()
