#include "graph/splicer.hpp"

namespace renshu::graph {
namespace {

thread_local Splicer* innermost_splicer = nullptr;

}  // namespace

Splicer::Splicer() noexcept : outer_(std::exchange(innermost_splicer, this)) {}

Splicer::~Splicer() { innermost_splicer = outer_; }

Splicer* Splicer::current() noexcept { return innermost_splicer; }

}  // namespace renshu::graph
