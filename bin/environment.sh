# Sourced by the commands beside it, which set $checkout. Makes the virtual environment on first use.

venv="${STREAMDEID_VENV:-$checkout/.venv}"

install_torch() {
    local version=2.13.0
    if nvidia-smi -L >/dev/null 2>&1 || [ "$(uname)" != Linux ]; then
        "$venv/bin/python" -m pip install "torch==$version"
        return
    fi
    # On Linux the index's usual build brings gigabytes of CUDA libraries, so look for the CPU build first.
    "$venv/bin/python" -m pip install "torch==$version+cpu" ||
        "$venv/bin/python" -m pip install "torch==$version+cpu" --extra-index-url https://download.pytorch.org/whl/cpu ||
        "$venv/bin/python" -m pip install "torch==$version"
}

# ensure_environment [EXTRA]: installs again whenever pyproject.toml has changed or the checkout has moved.
ensure_environment() {
    local extra="${1:-}" wanted
    local stamp="$venv/.installed$extra" log="$venv/install.log" python="${PYTHON:-python3}"
    wanted="$checkout $(cksum <"$checkout/pyproject.toml")"
    [ "$(cat "$stamp" 2>/dev/null)" = "$wanted" ] && return
    if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
        echo "streamdeid: error: Python 3.11 or newer is needed; set PYTHON to one" >&2
        exit 1
    fi
    mkdir -p "$venv"
    (
        # Two first runs at once must not install over each other.
        if command -v flock >/dev/null; then flock 9; fi
        [ "$(cat "$stamp" 2>/dev/null)" = "$wanted" ] && exit
        [ -t 2 ] && echo "Setting up $venv. This happens once and takes a minute or two." >&2
        {
            "$python" -m venv "$venv" && install_torch &&
                "$venv/bin/python" -m pip install --editable "$checkout${extra:+[$extra]}"
        } >"$log" 2>&1 </dev/null || {
            echo "streamdeid: error: the set-up failed: $(grep . "$log" | tail -n 1) (all of it is in $log)" >&2
            exit 1
        }
        echo "$wanted" | tee "$stamp" >"$venv/.installed"
    ) 9>"$venv/.lock"
}
