#!/usr/bin/env bash
# Given the program and this folder, it uses every command on what the release wrote.
set -Eeuo pipefail
trap 'echo "broken: line $LINENO: $BASH_COMMAND" >&2' ERR
readonly renshu=$1 old=$2

has_keys() {
  local file=$1 key
  for key in "${@:2}"; do grep -q "\"$key\":" "$file" || { echo "$file has lost $key" >&2 && exit 1; }; done
}

has_recorded_loss() {
  local name=$1 model=$2 data=$3 loss recorded
  "$renshu" eval "$model" --data "$old/data/$data" --json -q >evaluated.json
  has_keys evaluated.json accuracy loss samples classes label precision recall f1 iou support
  loss=$(grep -oP '"loss": ?\K[-+.0-9e]+' evaluated.json)
  recorded=$(<"$old/runs/$name/loss.txt")
  echo "$model: $loss, recorded $recorded"
  awk -v ratio="$(awk "BEGIN { print $loss / $recorded }")" 'BEGIN { exit !(ratio > 0.9999 && ratio < 1.0001) }'
}

opens_and_resumes() {
  local name=$1 task=$2 data=$3 input=$4
  "$renshu" check "$task" --data "$old/data/$data" --json >checked.json
  grep -qE '"ok": ?true' checked.json
  has_keys checked.json errors warnings train_samples validation_samples labels summary problems
  has_recorded_loss "$name" "$old/runs/$name/model" "$data"
  "$renshu" train "$task" --config "$old/runs/$name/settings.toml" --resume "$old/runs/$name/snapshot_iter_3" \
    --out "$name" --threads 1 --save-every 1 -q >/dev/null
  [[ ! -e $name/snapshot_iter_2 && -e $name/snapshot_iter_4 ]]
  has_recorded_loss "$name" "$name" "$data"
  [[ $name == bert ]] || has_recorded_loss "$name" "$name/snapshot_iter_6" "$data"
  "$renshu" predict "$old/runs/$name/model" "$old/data/$data/$input" --json -q >predicted.json
  grep -qE '"(dark|明るい)"' predicted.json
}

opens_and_resumes mlp image-classification shades val/dark/0.png
opens_and_resumes resnet image-classification shades val/dark/0.png
has_keys predicted.json input index label probability probabilities
opens_and_resumes deeplab segmentation scenes val/images/0.png
has_keys evaluated.json miou
has_keys predicted.json input mask overlay height width class_pixels
opens_and_resumes bert text-classification texts dev.tsv
has_keys evaluated.json mcc
has_keys predicted.json input index line text label probability probabilities

"$renshu" inspect "$old/runs/mlp/model" --json -q >inspected.json
has_keys inspected.json parameters multiply_adds batch_size device modules name depth frozen_parameters \
  parameter_bytes forward backward ops seconds allocated_bytes peak_bytes outside steps
"$renshu" export "$old/runs/resnet/model" --onnx resnet.onnx -q >/dev/null
"$renshu" run resnet.onnx --input "$old/data/pixels.npy" --out answers --json -q >ran.json
grep -qE '"shape": ?\[2, ?2\]' ran.json
has_keys ran.json outputs name dtype file
"$renshu" devices --json >devices.json
has_keys devices.json devices device name vector_instructions matrix_library threads threads_source memory_limits \
  source limit_bytes free_bytes memory_budget tensor_bytes

status=0
"$renshu" eval "$old/runs/mlp/model" --data absent 2>/dev/null || status=$?
((status == 3))

declare -A required=([train]=segmentation [check]='segmentation --data d' [eval]='m --data d' [predict]='m i'
  [inspect]=m [export]='m --onnx f' [run]='g --out o' [devices]='')

# The last flag keeps the command from running. The complaint names all that are not known.
knows() {
  local command=$1 flag=$2 arguments
  read -ra arguments <<<"${required[$command]}"
  "$renshu" "$command" "${arguments[@]}" "$flag" --absent=1 >complaint.txt 2>&1 || true
  ! grep -qE -- "not expected:.* $flag([ ;]|\$)" complaint.txt
}

while read -r command flags; do
  if knows "$command" --invented=1; then echo "it cannot tell which flags $command knows" >&2 && exit 1; fi
  knows "$command" -q
  knows "$command" -v
  for flag in $flags; do knows "$command" "$flag=1" || { echo "$command has lost $flag" >&2 && exit 1; }; done
done <"$old/names/flags.txt"
