#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common_flags.hpp"
#include "flag.hpp"

namespace renshu::cli {

/// One command. Its flags write to state that `run` owns. Results go to stdout, and everything else to the log.
struct Command {
  std::string name;
  std::string summary;
  std::string footer{};
  std::vector<Flag> flags;
  std::function<void(const CommonSettings&)> run;
  bool uses_device = true;  ///< If not, `--device auto` leaves the cards alone.
  bool uses_ranks = false;  ///< Otherwise, of several ranks the lead does all.
};

Command train_command();
Command check_command();
Command eval_command();
Command predict_command();
Command inspect_command();
Command export_command();
Command run_command();
Command devices_command();

/// The argument MODEL.
inline Flag model_argument(std::string& target) {
  return {"MODEL", text(target, ""), "A run's folder, a saved model, a weight file or a Hub id", true};
}

}  // namespace renshu::cli
