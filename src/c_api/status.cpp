#include <new>

#include <renshu/core/interruption.hpp>

#include "c_api/boundary.hpp"

struct renshu_status {
  renshu_code code;
  std::string message;
};

namespace renshu::c_api {
namespace {

/// Its message is short enough to need no heap. It is never changed or freed.
renshu_status* no_memory() noexcept {
  static renshu_status status{RENSHU_ERROR_OUT_OF_MEMORY, "out of memory"};
  return &status;
}

renshu_status* new_status(renshu_code code, std::string message) { return new renshu_status{code, std::move(message)}; }

renshu_status* new_status_of_current_exception(const char* function) {
  try {
    throw;
  } catch (const Misuse& error) {
    return new_status(RENSHU_ERROR_ARGUMENT, std::string{function} + ": " + error.what());
  } catch (const ArgumentError& error) {
    return new_status(RENSHU_ERROR_ARGUMENT, error.what());
  } catch (const InputError& error) {
    return new_status(RENSHU_ERROR_INPUT, error.what());
  } catch (const OutOfMemory& error) {
    return new_status(RENSHU_ERROR_OUT_OF_MEMORY, error.what());
  } catch (const OutputError& error) {
    return new_status(RENSHU_ERROR_OUTPUT, error.what());
  } catch (const Interrupted& error) {
    return new_status(RENSHU_ERROR_INTERRUPTED, error.what());
  } catch (const NonFiniteError& error) {
    return new_status(RENSHU_ERROR_NON_FINITE, error.what());
  } catch (const std::bad_alloc&) {
    return no_memory();
  } catch (const std::exception& error) {
    return new_status(RENSHU_ERROR_OTHER, error.what());
  } catch (...) {
    return new_status(RENSHU_ERROR_OTHER, std::string{function} + ": an unknown exception was thrown");
  }
}

}  // namespace

renshu_status* status_of_current_exception(const char* function) noexcept {
  try {
    return new_status_of_current_exception(function);
  } catch (const std::bad_alloc&) {
    return no_memory();
  }
}

}  // namespace renshu::c_api

renshu_code renshu_status_code(const renshu_status* status) { return status == nullptr ? RENSHU_OK : status->code; }

const char* renshu_status_message(const renshu_status* status) {
  return status == nullptr ? "" : status->message.c_str();
}

void renshu_status_free(renshu_status* status) {
  if (status != renshu::c_api::no_memory()) delete status;
}
