# Sourced by the commands beside it, which set $checkout. Makes the virtual environment on first use.

venv="${STREAMDEID_VENV:-$checkout/.venv}"

has_gpu() { nvidia-smi -L >/dev/null 2>&1; }

install_torch() {
    local version=2.13.0
    if has_gpu || [ "$(uname)" != Linux ]; then
        "$venv/bin/python" -m pip install "torch==$version"
        return
    fi
    # On Linux the index's usual build brings gigabytes of CUDA libraries, so look for the CPU build first.
    "$venv/bin/python" -m pip install "torch==$version+cpu" ||
        "$venv/bin/python" -m pip install "torch==$version+cpu" --extra-index-url https://download.pytorch.org/whl/cpu ||
        "$venv/bin/python" -m pip install "torch==$version"
}

# keep_only WANTED RIVAL: two packages that write the same files. Removing one breaks the other, so it is put back.
keep_only() {
    local version
    version="$("$venv/bin/python" -I -c 'import sys, importlib.metadata as m; print([*map(m.version, sys.argv[1:])][0])' \
        "$1" "$2" 2>/dev/null)" || return 0
    "$venv/bin/python" -m pip uninstall --yes "$2" &&
        "$venv/bin/python" -m pip install --force-reinstall --no-deps "$1==$version"
}

install_project() {
    "$venv/bin/python" -m pip install --editable "$checkout${1:+[$1]}" || return
    if [[ ",$1," == *,test,* ]]; then
        # Not through its extra, which would download a second OpenCV only for it to be removed.
        "$venv/bin/python" -m pip install --no-deps "insightface>=2.1,<3" || return
    fi
    keep_only opencv-python-headless opencv-python && keep_only onnxruntime-gpu onnxruntime
}

# ensure_environment [EXTRA]: installs again whenever pyproject.toml has changed or the checkout has moved.
# STREAMDEID_EXTRAS names more extras, with commas between. A machine with a GPU also gets the gpu extra.
ensure_environment() {
    local extra wanted
    extra="$(tr -cs '[:alnum:]' , <<<"${1:-},${STREAMDEID_EXTRAS:-}" | tr '[:upper:]' '[:lower:]' | sed 's/^,//; s/,$//')"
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
            if has_gpu; then extra="${extra:+$extra,}gpu"; fi
            "$python" -m venv "$venv" && install_torch && install_project "$extra"
        } >"$log" 2>&1 </dev/null || {
            echo "streamdeid: error: the set-up failed: $(grep . "$log" | tail -n 1) (all of it is in $log)" >&2
            exit 1
        }
        echo "$wanted" | tee "$stamp" >"$venv/.installed"
    ) 9>"$venv/.lock"
}
