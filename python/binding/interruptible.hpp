#pragma once

#include <csignal>

#include "binding/interpreter.hpp"

namespace renshu::python {

/// While it lives, Ctrl-C asks the library to save and leave, and only a second one reaches Python. It acts on the main
/// thread alone, and leaves a handler that the program has set as it is. It needs the GIL.
class CtrlC {
 public:
  CtrlC();
  CtrlC(const CtrlC&) = delete;
  CtrlC& operator=(const CtrlC&) = delete;
  ~CtrlC();

 private:
  bool is_installed_ = false;
};

/// The guard of long work.
struct Interruptible {
  CtrlC ctrl_c;
  Unlocked unlocked;
};

}  // namespace renshu::python
