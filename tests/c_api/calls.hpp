#pragma once

#include <memory>
#include <string>
#include <vector>

#include <renshu/c_api.h>

#include "support/matchers.hpp"

namespace renshu::testing {

/// Whether a status, which it frees, has that code and each of `parts` in its message.
inline ::testing::AssertionResult gives(renshu_status* status, renshu_code code,
                                        const std::vector<std::string>& parts) {
  const std::unique_ptr<renshu_status, void (*)(renshu_status*)> owned{status, renshu_status_free};
  if (renshu_status_code(status) == code) return contains(renshu_status_message(status), parts);
  return ::testing::AssertionFailure() << "code " << renshu_status_code(status) << ": "
                                       << renshu_status_message(status);
}

inline ::testing::AssertionResult succeeds(renshu_status* status) { return gives(status, RENSHU_OK, {}); }

/// A handle that is freed with the object.
template <class Handle, void (*Free)(Handle*)>
class Owned {
 public:
  Owned() = default;
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() { Free(handle_); }

  operator Handle*() const { return handle_; }
  /// Where a call puts a new one.
  Handle** place() {
    Free(handle_);
    handle_ = nullptr;
    return &handle_;
  }

 private:
  Handle* handle_ = nullptr;
};

using CTensor = Owned<renshu_tensor, renshu_tensor_free>;
using CSession = Owned<renshu_session, renshu_session_free>;
using CModel = Owned<renshu_model, renshu_model_free>;
using CPredictions = Owned<renshu_predictions, renshu_predictions_free>;
using CMetrics = Owned<renshu_metrics, renshu_metrics_free>;

/// Texts as an array that ends with NULL.
class CTexts {
 public:
  CTexts(std::initializer_list<std::string> texts) : CTexts(std::vector<std::string>{texts}) {}
  explicit CTexts(std::vector<std::string> texts) : texts_(std::move(texts)), pointers_(texts_.size() + 1) {
    for (std::size_t i = 0; i < texts_.size(); ++i) pointers_[i] = texts_[i].c_str();
  }
  CTexts(const CTexts&) = delete;
  CTexts& operator=(const CTexts&) = delete;
  ~CTexts() = default;

  operator const char* const*() const { return pointers_.data(); }

 private:
  std::vector<std::string> texts_;
  std::vector<const char*> pointers_;
};

template <class T>
renshu_status* create(renshu_dtype dtype, const std::vector<std::int64_t>& shape, const std::vector<T>& values,
                      CTensor& tensor) {
  return renshu_tensor_create(dtype, shape.data(), shape.size(), values.data(), values.size() * sizeof(T),
                              tensor.place());
}

template <class T>
std::vector<T> elements_in(const renshu_tensor* tensor) {
  const void* data = nullptr;
  std::size_t bytes = 0;
  EXPECT_TRUE(succeeds(renshu_tensor_data(tensor, &data, &bytes)));
  return {static_cast<const T*>(data), static_cast<const T*>(data) + bytes / sizeof(T)};
}

inline std::vector<std::int64_t> sizes_of(const renshu_tensor* tensor) {
  const std::int64_t* shape = nullptr;
  std::size_t rank = 0;
  EXPECT_TRUE(succeeds(renshu_tensor_shape(tensor, &shape, &rank)));
  return {shape, shape + rank};
}

}  // namespace renshu::testing
