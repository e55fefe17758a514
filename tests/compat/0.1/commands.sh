#!/usr/bin/env bash
# Given the program and this folder, it uses every command on what the release wrote.
set -Eeuo pipefail
trap 'echo "broken: line $LINENO: $BASH_COMMAND" >&2' ERR
readonly renshu=$1 old=$2

has_recorded_loss() {
  local name=$1 model=$2 data=$3 loss recorded
  loss=$("$renshu" eval "$model" --data "$old/data/$data" --json -q | grep -oP '"loss": ?\K[-+.0-9e]+')
  recorded=$(<"$old/runs/$name/loss.txt")
  echo "$model: $loss, recorded $recorded"
  awk -v ratio="$(awk "BEGIN { print $loss / $recorded }")" 'BEGIN { exit !(ratio > 0.9999 && ratio < 1.0001) }'
}

opens_and_resumes() {
  local name=$1 task=$2 data=$3 input=$4
  "$renshu" check "$task" --data "$old/data/$data" --json >checked.json
  grep -qE '"ok": ?true' checked.json
  has_recorded_loss "$name" "$old/runs/$name/model" "$data"
  "$renshu" train "$task" --config "$old/runs/$name/settings.toml" --resume "$old/runs/$name/snapshot_iter_3" \
    --out "$name" --threads 1 -q >/dev/null
  has_recorded_loss "$name" "$name" "$data"
  "$renshu" predict "$old/runs/$name/model" "$old/data/$data/$input" --json -q >predicted.json
  grep -qE '"(dark|明るい)"' predicted.json
}

opens_and_resumes mlp image-classification shades val/dark/0.png
opens_and_resumes resnet image-classification shades val/dark/0.png
opens_and_resumes deeplab segmentation scenes val/images/0.png
opens_and_resumes bert text-classification texts dev.tsv

"$renshu" inspect "$old/runs/mlp/model" --json -q >inspected.json
grep -q '"multiply_adds"' inspected.json
"$renshu" export "$old/runs/resnet/model" --onnx resnet.onnx -q >/dev/null
"$renshu" run resnet.onnx --input "$old/data/pixels.npy" --out answers --json -q >ran.json
grep -qE '"shape": ?\[2, ?2\]' ran.json
"$renshu" devices --json >devices.json
grep -q '"cpu"' devices.json

status=0
"$renshu" eval "$old/runs/mlp/model" --data absent 2>/dev/null || status=$?
((status == 3))

while read -r command flags; do
  "$renshu" "$command" --help >help.txt
  for flag in $flags; do grep -qE -- "$flag([^-a-z0-9]|\$)" help.txt || { echo "$command has lost $flag" >&2 && exit 1; }; done
done <"$old/names/flags.txt"
