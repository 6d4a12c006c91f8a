#include <thread>
#include <vector>

#include "launch/crew.hpp"

namespace orrery::net {
namespace {

class ThreadCrew final : public Crew {
 public:
  explicit ThreadCrew(const Segment& segment) : segment_(segment) {}

  void start(int node, const Work& work) override {
    threads_.emplace_back([this, node, work] {
      work(node);
      mark_ended(segment_, node);
    });
  }

  void join() override { threads_.clear(); }

 private:
  const Segment& segment_;
  std::vector<std::jthread> threads_;
};

}  // namespace

std::unique_ptr<Crew> make_thread_crew(const Segment& segment) {
  return std::make_unique<ThreadCrew>(segment);
}

}  // namespace orrery::net
