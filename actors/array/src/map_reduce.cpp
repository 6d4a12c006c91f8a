#include <orrery/detail/array/map_reduce.hpp>
#include <orrery/when_all.hpp>

#include <algorithm>
#include <optional>

namespace orrery::detail {

namespace {

void call_directly(ArrayShard& shard, ShardPart& part, void* element, const Context& call) {
  std::optional<LoadTimer> timer;
  if (shard.is_timed()) timer.emplace(call.actor);
  const Acting acting(call);
  try {
    part.call(element, call.actor.index);
  } catch (...) {
    throw caught_error();
  }
}

Task<> run_part(ArrayShard& shard, std::unique_ptr<ShardPart> part, HandlerId call,
                bool is_coroutine, Request request) {
  std::vector<std::byte> message;
  std::vector<Task<>> answers;
  for (std::size_t slot = 0; slot < shard.slots(); ++slot) {
    void* const element = shard.at(slot);
    if (element == nullptr && !shard.is_away(slot)) continue;
    const Address address = shard.address_at(slot);
    if (!is_coroutine && element != nullptr && !is_busy(address)) {
      call_directly(shard, *part, element, {address, call});
    } else {
      if (answers.empty()) message = part->encoded_call();
      const auto accept = [to = part.get(), index = address.index](Bytes answer) {
        to->accept(index, answer);
      };
      answers.push_back(request_now(address, call, message, accept));
    }
  }
  co_await when_all(std::move(answers));
  part->report(request);
}

Task<> gather_report(Address shard, HandlerId handler, CallerPart& part) {
  UntypedAnswer report(shard, handler, [&part](Bytes bytes) { part.accept(bytes); });
  part.ask(shard, handler, report.request());
  co_await report;
}

}  // namespace

void start_part(ArrayShard& shard, std::unique_ptr<ShardPart> part, HandlerId call,
                bool is_coroutine, Request request) {
  detach(conclude<false>(run_part(shard, std::move(part), call, is_coroutine, request), request));
}

Task<> gather_reports(HostId array, HandlerId handler, CallerPart& part) {
  std::vector<Task<>> reports;
  reports.reserve(node_count());
  for (int node = 0; node < node_count(); ++node) {
    reports.push_back(gather_report(RefAccess::address(shard_on(array, node)), handler, part));
  }
  return when_all(std::move(reports));
}

void sort_places(std::span<SubtreePlace> places) {
  if (!std::ranges::is_sorted(places)) std::ranges::sort(places);
}

}  // namespace orrery::detail
