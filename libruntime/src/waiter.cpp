#include <orrery/detail/waiter.hpp>
#include <orrery/when_all.hpp>

#include "node.hpp"

namespace orrery::detail {

void* PromiseBase::operator new(std::size_t size) {  // NOLINT(misc-new-delete-overloads)
  Node* const node = Node::current_if_any();
  void* const spare = node != nullptr ? node->frames.take(size) : nullptr;
  return spare != nullptr ? spare : ::operator new(SpareFrames::rounded(size));
}

void PromiseBase::operator delete(void* frame, std::size_t size) noexcept {
  Node* const node = Node::current_if_any();
  if (node == nullptr || !node->frames.keep(frame, size)) ::operator delete(frame);
}

void Waiter::await_suspend(std::coroutine_handle<> coroutine) {
  Node& node = Node::current();
  coroutine_ = coroutine;
  context_ = node.running;
  node.suspend(*this);
}

void Waiter::wake() noexcept {
  if (!std::exchange(woken_, true) && coroutine_) Node::current().make_ready(*this);
}

void Waiter::fail(std::exception_ptr error) noexcept {
  error_ = std::move(error);
  wake();
}

namespace {

void rethrow_first(const std::vector<Joined>& tasks) {
  for (const Joined& task : tasks) {
    if (task.promise != nullptr && task.promise->error) std::rethrow_exception(task.promise->error);
  }
}

class JoinAll final : public Join {
 public:
  explicit JoinAll(const std::vector<Joined>& tasks) : tasks_(tasks) {
    expect();
    for (const Joined& task : tasks_) {
      if (!task.running) continue;
      expect();
      task.promise->join = this;
    }
    task_ended(false);
  }
  ~JoinAll() override {
    for (const Joined& task : tasks_) {
      if (task.running) task.promise->join = nullptr;
    }
  }

 private:
  const std::vector<Joined>& tasks_;
};

}  // namespace

Task<> join_all(std::vector<Joined> tasks) {
  rethrow_first(tasks);
  JoinAll join(tasks);
  co_await join;
  rethrow_first(tasks);
}

}  // namespace orrery::detail
