# Sourced by the commands beside it, which set $checkout. Makes the virtual environment on first use.

venv="${STREAMDEID_VENV:-$checkout/.venv}"
[[ $venv == /* ]] || venv="$PWD/$venv"
lock=requirements.lock

has_gpu() { nvidia-smi -L >/dev/null 2>&1; }

# From inside the checkout, because uv splits the path of a lock at its spaces.
uv_pip() { (cd "$checkout" && "$venv/bin/python" -I bin/uv_pip.py "$@"); }

# install_locked EXCLUDED ARGUMENT...: leaves out the one package, whatever asks for it.
install_locked() {
    uv_pip install --constraints "$lock" --build-constraints "$lock" --excludes <(echo "$1") "${@:2}"
}

# On Linux the index's usual build brings gigabytes of CUDA libraries. If no CPU build is found, that one comes later.
install_cpu_torch() {
    if has_gpu || [ "$(uname)" != Linux ]; then return; fi
    local wanted
    wanted="$(grep -o '^torch==[0-9.]*' "$checkout/$lock")+cpu"
    uv_pip install --no-deps "$wanted" ||
        uv_pip install --no-deps "$wanted" --default-index https://download.pytorch.org/whl/cpu || true
}

# The two builds write the same files. Removing one breaks the other, so it is put back.
keep_only_gpu_onnxruntime() {
    local version
    version="$("$venv/bin/python" -I -c 'import sys, importlib.metadata as m; print([*map(m.version, sys.argv[1:])][0])' \
        onnxruntime-gpu onnxruntime 2>/dev/null)" || return 0
    "$venv/bin/python" -m pip uninstall --yes onnxruntime &&
        uv_pip install --reinstall --no-deps "onnxruntime-gpu==$version"
}

install_project() {
    local extras=",$1," locked
    locked="$(sed 's/,judges,/,/g; s/,test,/,test,insightface,/; s/^,*//; s/,*$//' <<<"$extras")"
    # InsightFace asks for a second OpenCV, which would write over the first.
    install_locked opencv-python --editable ".${locked:+[$locked]}" || return
    # This extra needs older releases than the lock's.
    if [[ $extras == *,judges,* ]]; then uv_pip install --editable ".[judges]" || return; fi
    keep_only_gpu_onnxruntime
}

# ensure_environment [EXTRA]: installs again whenever pyproject.toml or the lock has changed, or the checkout has moved.
# STREAMDEID_EXTRAS names more extras, with commas between. A machine with a GPU also gets the gpu extra.
ensure_environment() {
    local extra wanted
    extra="$(tr -cs '[:alnum:]' , <<<"${1:-},${STREAMDEID_EXTRAS:-}" | tr '[:upper:]' '[:lower:]' | sed 's/^,//; s/,$//')"
    local stamp="$venv/.installed$extra" log="$venv/install.log" python="${PYTHON:-python3}"
    wanted="$checkout $(cat "$checkout/pyproject.toml" "$checkout/$lock" | cksum)"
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
        [ -t 2 ] && echo "Setting up $venv. This happens once and takes about a minute." >&2
        {
            if has_gpu; then extra="${extra:+$extra,}gpu"; fi
            "$python" -m venv "$venv" && "$venv/bin/python" -m pip install --constraint "$checkout/$lock" uv &&
                install_cpu_torch && install_project "$extra"
        } >"$log" 2>&1 </dev/null || {
            echo "streamdeid: error: the set-up failed: $(grep . "$log" | tail -n 1) (all of it is in $log)" >&2
            exit 1
        }
        echo "$wanted" | tee "$stamp" >"$venv/.installed"
    ) 9>"$venv/.setup.lock" # not .lock, for which uv would wait
}
