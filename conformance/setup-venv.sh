#!/bin/sh
# Create or update .venv in the current folder. Usage: setup-venv.sh PYTHON
set -eu
python=$1

usable() {
    "$1" -c 'import sys, ensurepip, venv; sys.exit(sys.version_info < (3, 11))' 2>/dev/null
}

install_command() {
    for way in "apt-get install python3 python3-venv" "dnf install python3" \
        "zypper install python3" "pacman -S python" "apk add python3"; do
        if command -v "${way%% *}" >/dev/null; then
            echo "$sudo$way"
            return
        fi
    done
    command -v brew >/dev/null && echo "brew install python" ||
        echo "your package manager's command to install python3"
}

if ! usable "$python"; then
    if "$python" -c 'import sys; sys.exit(sys.version_info >= (3, 11))' 2>/dev/null; then
        echo "pgspec needs Python 3.11 or later, and $python is $("$python" -V)." >&2
        echo "Name a newer one: make setup PYTHON=python3.11" >&2
        exit 3
    fi
    sudo=
    [ "$(id -u)" = 0 ] || sudo="sudo "
    if command -v apt-get >/dev/null && ${sudo:+sudo -n} true 2>/dev/null; then
        echo "Installing python3 and python3-venv with apt-get" >&2
        ${sudo}apt-get -qq update || true
        ${sudo}env DEBIAN_FRONTEND=noninteractive apt-get -qq install python3 python3-venv || true
    fi
    if ! usable "$python"; then
        echo "pgspec needs Python 3.11 or later with its venv module ($python is not that). Run:" >&2
        echo "  $(install_command)" >&2
        exit 3
    fi
fi

echo "Setting up .venv" >&2
.venv/bin/python -m pip --version >/dev/null 2>&1 || "$python" -m venv --clear .venv
export PIP_DISABLE_PIP_VERSION_CHECK=1
.venv/bin/python -m pip install --quiet --requirement requirements.txt
.venv/bin/python -m pip install --quiet --no-deps --no-build-isolation --editable .
