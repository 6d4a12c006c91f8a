#include "by_hand.hpp"

#include <orrery/orrery.hpp>

#include <algorithm>

namespace by_hand {
namespace {

using namespace orrery;

struct Emit {
  std::int64_t value;
};
struct Read {};

struct Printer {
  void on(Emit emit) { output.push_back(emit.value); }
  Output on(Read /*read*/) const { return output; }

  Output output;
};

Task<Output> output_of(Ref<Printer> printer) {
  co_await quiescence();
  co_return co_await printer.ask(Read{});
}

// What the elements of one node share.
template <class T>
struct Setting {
  Ref<T> element(Index index) {
    if (!known) array = this_array<T>();
    known = true;
    return array[index];
  }

  Ref<Printer> printer;
  std::int64_t n = 0;
  Array<T> array;
  bool known = false;
};

struct Number {
  std::int64_t value;
};

class Filter {
 public:
  explicit Filter(Setting<Filter>& setting) : setting_(setting) {}

  void on(Number number) {
    if (prime_ == 0) {
      prime_ = number.value;
      next_ = setting_.element(this_index() + 1);
      setting_.printer.send(Emit{prime_});
    } else if (number.value % prime_ != 0) {
      next_.send(number);
    }
  }

 private:
  Setting<Filter>& setting_;
  std::int64_t prime_ = 0;
  Ref<Filter> next_;
};

struct Counter {
  void on(Number number) const {
    if (number.value > n) return;
    first.send(number);
    self<Counter>().send(Number{number.value + 1});
  }

  Ref<Filter> first;
  std::int64_t n;
};

struct Grow {};
struct Search {
  std::int64_t wanted;
};
struct Found {
  std::int64_t count;
};

// Each node of the tree joins its own branches' answers.
class Tree {
 public:
  Tree(Index index, Setting<Tree>& setting) : setting_(setting), index_(index) {}

  void on(Grow /*grow*/) {
    if (is_leaf()) return;
    for (const Index child : {2 * index_, 2 * index_ + 1}) setting_.element(child).send(Grow{});
  }
  void on(Search search) {
    if (is_leaf()) return answer();
    count_ = static_cast<std::int64_t>(index_ * index_ % 10) == search.wanted ? 1 : 0;
    for (const Index child : {2 * index_, 2 * index_ + 1}) setting_.element(child).send(search);
  }
  void on(Found found) {
    count_ += found.count;
    if (--awaited_ == 0) answer();
  }

 private:
  bool is_leaf() const { return static_cast<std::int64_t>(index_) > setting_.n; }
  void answer() {
    if (index_ == 1) return setting_.printer.send(Emit{count_});
    setting_.element(index_ / 2).send(Found{count_});
  }

  Setting<Tree>& setting_;
  Index index_;
  std::int64_t count_ = 0;
  int awaited_ = 2;
};

struct Token {
  std::int64_t hops;
};

class Link {
 public:
  Link(Index index, Setting<Link>& setting)
      : setting_(setting), next_(setting.element((index + 1) % ring_size)) {}

  void on(Token token) const {
    if (token.hops == 0) return setting_.printer.send(Emit{1});
    next_.send(Token{token.hops - 1});
  }

 private:
  Setting<Link>& setting_;
  Ref<Link> next_;
};

}  // namespace

Task<Output> sieve(std::int64_t n) {
  const Setting<Filter> setting{spawn<Printer>(0)};
  const auto filters = co_await spawn_array<Filter>(Layout::cyclic(n / 4 + 10), setting);
  spawn<Counter>(1 % node_count(), filters[0], n).send(Number{2});
  Output primes = co_await output_of(setting.printer);
  std::ranges::sort(primes);
  co_await filters.destroy();
  co_return primes;
}

Task<Output> tree_search(std::int64_t n) {
  const Setting<Tree> setting{spawn<Printer>(0), n};
  const auto tree = co_await spawn_array<Tree>(Layout::cyclic(2 * n + 2), setting);
  tree[1].send(Grow{});
  tree[1].send(Search{9});
  Output count = co_await output_of(setting.printer);
  co_await tree.destroy();
  co_return count;
}

Task<Output> ring(std::int64_t n) {
  const Setting<Link> setting{spawn<Printer>(0)};
  const auto links = co_await spawn_array<Link>(Layout::cyclic(ring_size), setting);
  links.broadcast(Token{n});
  Output arrivals = co_await output_of(setting.printer);
  co_await links.destroy();
  co_return arrivals;
}

}  // namespace by_hand
