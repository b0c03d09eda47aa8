"""`make install`, and builds outside the checkout that use what it installed."""

import os
import shutil

import pytest

import paimonidx as pi
from installed import ROOT, make_install, run
from paimonidx._native import abi

SONAME = f"libpaimonidx.so.{abi.VERSION}"
OUTPUT = "1 updated, 1 inserted\nsku 102: 40\nsku 103: 7\nsku 104: 9\n"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Staged as a distribution would stage it, so nothing may depend on PREFIX itself."""
    stage = tmp_path_factory.mktemp("stage")
    make_install("PREFIX=/opt/paimonidx", f"DESTDIR={stage}")
    return stage / "opt" / "paimonidx"


@pytest.fixture
def project(tmp_path):
    shutil.copy(ROOT / "examples" / "stock.c", tmp_path)
    return tmp_path


def check_program(program, prefix, env=None):
    libraries = run("ldd", program, cwd=program.parent, env=env)
    assert f"{SONAME} => {prefix}/lib/{SONAME} " in libraries
    assert run(program, "shop.db/stock", cwd=program.parent, env=env) == OUTPUT


def test_the_installed_files(prefix):
    assert {str(file.relative_to(prefix)) for file in prefix.rglob("*") if file.is_file()} == {
        "include/paimonidx.h",
        "lib/libpaimonidx.so",
        f"lib/{SONAME}",
        f"lib/{SONAME}.{pi.__version__}",
        "lib/pkgconfig/paimonidx.pc",
        "lib/cmake/paimonidx/paimonidxConfig.cmake",
        "lib/cmake/paimonidx/paimonidxConfigVersion.cmake",
    }


def test_pkg_config(prefix, project):
    env = os.environ | {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig", "LD_LIBRARY_PATH": f"{prefix}/lib"}
    assert run("pkg-config", "--modversion", "paimonidx", cwd=project, env=env) == f"{pi.__version__}\n"
    run("sh", "-c", "cc stock.c $(pkg-config --cflags --libs paimonidx) -o stock", cwd=project, env=env)
    check_program(project / "stock", prefix, env)


def test_cmake(prefix, project):
    (project / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.16)
        project(stock C)
        find_package(paimonidx 99 QUIET)
        if(paimonidx_FOUND)
          message(FATAL_ERROR "this release passed for version 99")
        endif()
        find_package(paimonidx {pi.__version__} EXACT REQUIRED)
        add_executable(stock stock.c)
        target_link_libraries(stock PRIVATE paimonidx::paimonidx)
    """)
    run("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=project)
    run("cmake", "--build", "build", cwd=project)
    check_program(project / "build" / "stock", prefix)
