#!/usr/bin/env bash
# Builds all the shipped weights; the face detector goes on from its own, if they are there.
# Run it again after a stop: labelling and training go on where they were.
set -euo pipefail
checkout="$(cd "$(dirname "$0")/../.." && pwd)"
cd "$checkout"
source bin/environment.sh
ensure_environment test
export OMP_NUM_THREADS=1
work="${STREAMDEID_WORK:-$checkout/work}"
job() { "$venv/bin/python" -m "pipelines.training.$1" "${@:2}"; }

"$venv/bin/python" -m pip install --quiet --no-deps openvino  # its one other dependency is for telemetry
job label_boxes
job train_detector &
detector=$!

python3 -m venv "$work/mediapipe"
"$work/mediapipe/bin/pip" install --quiet mediapipe
"$work/mediapipe/bin/python" -m pipelines.training.label_meshes
job label_identities
job train_mesh
job train_close_ups --no-compile
job fit_generator
job train_refiner --no-compile
job train_occluders
job train_glasses
job head.label
job head.train_matte
job head.fit_ear
job label_renders
job label_blends
job train_traits

wait "$detector"
job export detector
job quantise
rm -f "$work/proposals.npy"  # they are the old network's
job train_verifier
job train_gate
job export verifier gate mesh traits refiner
job calibrate
job measure_networks
job measure_detector
job measure_gate
job measure_occluders

python3 -m venv "$work/teachers"
"$work/teachers/bin/pip" install --quiet ai-edge-litert onnxruntime opencv-python-headless
"$work/teachers/bin/python" -m pipelines.training.people.label
job people.train
job people.export
job people.measure
