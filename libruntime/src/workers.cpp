#include <orrery/workers.hpp>

#include <future>

#include "inbox.hpp"
#include "node.hpp"
#include "worker_pool.hpp"

namespace orrery {

namespace detail {
namespace {

class OffloadWaiter final : public Waiter {
 public:
  OffloadWaiter(Node& node, const std::function<void()>& work) {
    const auto task = std::make_shared<std::packaged_task<void()>>(work);
    outcome_ = task->get_future();
    node.inbox()->hold();
    node.workers().enqueue([task, inbox = node.inbox(), waiter = std::weak_ptr(self_)] {
      (*task)();
      inbox->post([waiter, &inbox = *inbox] {
        inbox.release();
        if (const auto alive = waiter.lock()) (*alive)->wake();
      });
    });
  }
  ~OffloadWaiter() override {
    if (outcome_.valid()) outcome_.wait();
  }

  void rethrow() { outcome_.get(); }

 private:
  std::shared_ptr<Waiter*> self_ = std::make_shared<Waiter*>(this);
  std::future<void> outcome_;
};

}  // namespace

Task<> run_offloaded(const std::function<void()>& work) {
  Node& node = Node::current();
  // Another thread would make the order of events on the switch depend on real time. But a trace
  // has to tell of the same events on every transport, or it could not be replayed.
  if (node.endpoint.has_virtual_time() && !node.tracer) {
    work();
  } else {
    OffloadWaiter waiter(node, work);
    co_await waiter;
    waiter.rethrow();
  }
}

}  // namespace detail

int worker_count() {
  const detail::Node& node = detail::Node::current();
  return node.endpoint.has_virtual_time() ? 1 : node.options.workers;
}

void parallel_for(std::size_t count, const std::function<void(std::size_t, std::size_t)>& body) {
  if (count > 1 && worker_count() > 1) {
    detail::Node::current().workers().parallel_for(count, body);
  } else if (count > 0) {
    body(0, count);
  }
}

}  // namespace orrery
