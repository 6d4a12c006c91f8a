// The provider through libfabric itself, for what the MPIs do not reach.

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <numeric>
#include <set>
#include <span>
#include <thread>
#include <vector>

#include "provider/station.hpp"
#include "support/catch.hpp"

namespace {

using test::ok;
using test::Station;
using Data = std::vector<unsigned char>;

constexpr std::size_t longer_than_a_ring = 3'000'001;
constexpr std::uint64_t any_tag = ~std::uint64_t{0};

Data pattern(std::size_t size, std::size_t salt = 0) {
  Data data(size);
  for (std::size_t i = 0; i < size; ++i) data[i] = static_cast<unsigned char>((i + salt) % 251);
  return data;
}

/// Tagged calls whose context is the buffer.
ssize_t send(const Station& from, fi_addr_t to, Data& data, std::uint64_t tag,
             std::uint64_t flags = 0) {
  const iovec part{data.data(), data.size()};
  const fi_msg_tagged call{&part, nullptr, 1, to, tag, 0, &data, 0};
  return fi_tsendmsg(from.endpoint, &call, flags);
}

ssize_t receive(const Station& at, fi_addr_t from, Data& data, std::uint64_t tag,
                std::uint64_t flags = 0) {
  const iovec part{data.data(), data.size()};
  const fi_msg_tagged call{&part, nullptr, 1, from, tag, tag == any_tag ? any_tag : 0, &data, 0};
  return fi_trecvmsg(at.endpoint, &call, flags);
}

struct Pair {
  Station a;
  Station b;
  fi_addr_t to_b = a.meet(b.name);
  fi_addr_t to_a = b.meet(a.name);
};

struct Region {
  Region(const Station& owner, Data& data, std::uint64_t access) {
    ok(fi_mr_reg(owner.domain, data.data(), data.size(), access, 0, 0, 0, &handle, nullptr));
  }
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;
  ~Region() { fi_close(&handle->fid); }

  fid_mr* handle = nullptr;
};

std::ptrdiff_t open_files() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

}  // namespace

TEST_CASE("Only what is implemented is on offer") {
  using Wish = void (*)(fi_info&);
  const test::Info hints = test::hints();
  REQUIRE(test::answer_to(hints));
  GENERATE(
      as<Wish>(), [](fi_info& info) { info.caps |= FI_ATOMIC; },
      [](fi_info& info) { info.caps |= FI_SOURCE; },
      [](fi_info& info) { info.ep_attr->type = FI_EP_MSG; },
      [](fi_info& info) { info.tx_attr->msg_order = FI_ORDER_WAR; },
      [](fi_info& info) { info.tx_attr->iov_limit = 2; },
      [](fi_info& info) { info.domain_attr->mr_mode = 0; },
      [](fi_info& info) { info.domain_attr->data_progress = FI_PROGRESS_AUTO; })(*hints);
  CHECK_FALSE(test::answer_to(hints));
}

TEST_CASE_METHOD(Pair, "Bad calls are refused, and the endpoint goes on") {
  Data data = pattern(4097);
  const iovec parts[2] = {{data.data(), 1}, {data.data(), 1}};
  CHECK(send(a, to_b + 1, data, 0) == -FI_EINVAL);
  CHECK(send(a, to_b, data, 0, FI_INJECT) == -FI_EMSGSIZE);
  CHECK(send(a, to_b, data, 0, FI_FENCE) == -FI_EBADFLAGS);
  CHECK(fi_sendv(a.endpoint, parts, nullptr, 2, to_b, nullptr) == -FI_EINVAL);
  CHECK(receive(a, to_b, data, 0, FI_CLAIM) == -FI_EINVAL);
  CHECK(fi_cancel(&a.endpoint->fid, &data) == -FI_ENOENT);
  const fi_addr_t closed = a.meet(Station().name);
  CHECK(send(a, closed, data, 0) == -FI_ECONNREFUSED);
  ok(send(a, to_b, data, 0));
  CHECK(a.next().err == 0);
}

TEST_CASE_METHOD(Pair, "An index that is removed and reused leads to the new address") {
  Data data(1);
  ok(send(a, to_b, data, 1, FI_INJECT));
  ok(fi_av_remove(a.addresses, &to_b, 1, 0));
  CHECK(send(a, to_b, data, 2) == -FI_EINVAL);
  const Station c;
  REQUIRE(a.meet(c.name) == to_b);
  ok(send(a, to_b, data, 3));
  ok(receive(c, FI_ADDR_UNSPEC, data, any_tag));
  CHECK(c.next().tag == 3);
}

TEST_CASE_METHOD(Pair, "A full ring answers EAGAIN, and loses nothing") {
  Data data = pattern(GENERATE(8, 4096));
  std::uint64_t sent = 0;
  ssize_t result = 0;
  while ((result = fi_tinject(a.endpoint, data.data(), data.size(), to_b, sent)) == 0) ++sent;
  REQUIRE(result == -FI_EAGAIN);
  for (std::uint64_t tag = 0; tag < sent; ++tag) {
    Data in(data.size());
    ok(receive(b, to_a, in, any_tag));
    REQUIRE((b.next().tag == tag && in == data));
  }
  CHECK(fi_tinject(a.endpoint, data.data(), data.size(), to_b, 0) == 0);
  CHECK_FALSE(a.look());
  CHECK(fi_cntr_read(a.counter) == sent + 1);
}

TEST_CASE_METHOD(Pair, "A sender does not get ever further ahead of a slow receiver") {
  Data word(8);
  int ahead = 0;
  for (int step = 0; step < 2000; ++step) {
    while (fi_tinject(a.endpoint, word.data(), word.size(), to_b, 0) == 0) ++ahead;
    ok(receive(b, to_a, word, 0));
    ok(b.next().err);
    --ahead;
  }
  CHECK(ahead < 1500);  // A ring has 1,024 slots.
}

TEST_CASE("Nor does it get ever further ahead of a slow fabric") {
  setenv("ORRERY_FI_FABRIC", "crossbar,bandwidth=1kB/s", 1);
  setenv("PMI_SIZE", "2", 1);
  setenv("PMI_RANK", "0", 1);
  const Station a;
  setenv("PMI_RANK", "1", 1);
  const Station b;
  unsetenv("ORRERY_FI_FABRIC");
  const fi_addr_t to_b = a.meet(b.name);
  const Data page(4096);
  int ahead = 0;
  for (int step = 0; step < 10'000; ++step) {
    if (fi_tinject(a.endpoint, page.data(), page.size(), to_b, 0) == 0) ++ahead;
    b.progress();
  }
  CHECK(ahead < 2000);
}

TEST_CASE_METHOD(Pair, "Receives match by source, tag and mask, and untagged ones apart") {
  const Station c;
  char word[2] = {};
  ok(fi_recv(b.endpoint, word, 1, nullptr, FI_ADDR_UNSPEC, nullptr));
  ok(fi_trecv(b.endpoint, word, 1, nullptr, b.meet(c.name), 0x12, 0, nullptr));
  ok(fi_trecv(b.endpoint, word, 1, nullptr, to_a, 0x20, 0x0f, nullptr));
  ok(fi_trecv(b.endpoint, word, 1, nullptr, to_a, 0x10, 0x0f, word));
  ok(fi_tinjectdata(a.endpoint, "xy", 2, any_tag - 1, to_b, 0x12));
  const fi_cq_err_entry entry = b.next();
  CHECK(entry.op_context == word);
  CHECK(entry.flags == (FI_RECV | FI_TAGGED | FI_REMOTE_CQ_DATA));
  CHECK((entry.tag == 0x12 && entry.data == any_tag - 1));
  CHECK((entry.err == FI_ETRUNC && entry.len == 1 && entry.olen == 1));
  CHECK(word == std::string("x"));
}

TEST_CASE_METHOD(Pair, "A send completes at the level that it asks for") {
  Data data(8);
  ok(send(a, to_b, data, 1, FI_DELIVERY_COMPLETE));
  a.progress();
  CHECK_FALSE(a.look());
  CHECK(a.next(&b).err == 0);

  data = pattern(8);
  ok(send(a, to_b, data, 2, FI_MATCH_COMPLETE | FI_INJECT));
  std::ranges::fill(data, 0);
  b.progress();
  a.progress();
  CHECK_FALSE(a.look());
  ok(receive(b, to_a, data, 2));
  CHECK(a.next(&b).err == 0);
  CHECK(data == pattern(8));

  const Station choosy(FI_SELECTIVE_COMPLETION);
  ok(send(choosy, choosy.meet(b.name), data, 3));
  CHECK_FALSE(choosy.look());
  ok(send(choosy, 0, data, 3, FI_COMPLETION));
  CHECK(choosy.look());
}

TEST_CASE_METHOD(Pair, "Messages can be peeked at, claimed and discarded") {
  const std::size_t size = GENERATE(as<std::size_t>(), 5, longer_than_a_ring);
  std::vector out{pattern(size, 0), pattern(size, 1), pattern(size, 2)};
  Data in(size);
  ok(receive(b, to_a, in, 7, FI_PEEK));
  CHECK(b.next().err == FI_ENOMSG);
  for (Data& data : out) ok(send(a, to_b, data, 7));

  for (const std::uint64_t flags : {FI_PEEK, FI_PEEK | FI_DISCARD, FI_PEEK | FI_CLAIM}) {
    ok(receive(b, to_a, in, 7, flags));
    const fi_cq_err_entry entry = b.next(&a);
    CHECK((entry.err == 0 && entry.len == size));
  }
  ok(receive(b, to_a, in, 7));
  CHECK((b.next(&a).err == 0 && in == out[2]));
  ok(receive(b, to_a, in, 0, FI_CLAIM));
  CHECK((b.next(&a).err == 0 && in == out[1]));
  CHECK(fi_cntr_wait(a.counter, 3, 60'000) == 0);
}

TEST_CASE_METHOD(Pair, "A multi-receive buffer is released with the last piece to be filled") {
  const bool comes_first = GENERATE(true, false);
  std::vector out{pattern(100'000), pattern(10, 1), pattern(200, 2), pattern(700, 3)};
  std::vector buffers{Data(100'150), Data(950)};
  const auto post = [&] {
    for (Data& buffer : buffers) {
      const iovec part{buffer.data(), buffer.size()};
      const fi_msg call{&part, nullptr, 1, FI_ADDR_UNSPEC, &buffer, 0};
      ok(fi_recvmsg(b.endpoint, &call, FI_MULTI_RECV));
    }
  };
  if (comes_first) post();
  for (Data& data : out) ok(fi_send(a.endpoint, data.data(), data.size(), nullptr, to_b, nullptr));
  b.progress();
  if (!comes_first) post();

  // The third does not fit in the first buffer, which still waits for the long message's body.
  for (const auto& [message, buffer, offset, is_last] :
       {std::tuple{1, 0, 100'000, false}, {2, 1, 0, false}, {3, 1, 200, true}, {0, 0, 0, true}}) {
    const fi_cq_err_entry entry = b.next(&a);
    CHECK(entry.op_context == &buffers[buffer]);
    REQUIRE(entry.buf == &buffers[buffer][offset]);
    CHECK(std::ranges::equal(std::span(&buffers[buffer][offset], entry.len), out[message]));
    CHECK(((entry.flags & FI_MULTI_RECV) != 0) == is_last);
  }
}

TEST_CASE_METHOD(Pair, "Registered memory is written and read within its bounds and rights") {
  const std::size_t size = GENERATE(as<std::size_t>(), 1, longer_than_a_ring);
  Data memory(size + 3);
  Data local = pattern(size, 1);
  std::optional<Region> region(std::in_place, b, memory, FI_REMOTE_READ | FI_REMOTE_WRITE);
  const Region read_only(b, memory, FI_REMOTE_READ);
  const std::uint64_t key = region->handle->key;
  const auto write = [&](std::uint64_t offset, std::uint64_t with) {
    ok(fi_writedata(a.endpoint, local.data(), size, nullptr, 42, to_b, offset, with, nullptr));
    return a.next(&b).err;
  };
  CHECK(write(4, key) == FI_EFAULT);
  CHECK(write(0, read_only.handle->key) == FI_EACCES);
  CHECK(memory == Data(size + 3));

  CHECK(write(3, key) == 0);
  CHECK(std::ranges::equal(std::span(memory).subspan(3), local));
  const fi_cq_err_entry notice = b.next();
  CHECK((notice.data == 42 && notice.flags == (FI_RMA | FI_REMOTE_WRITE | FI_REMOTE_CQ_DATA)));

  ok(fi_inject_write(a.endpoint, "abc", 3, to_b, 0, key));
  Data back(size + 3);
  ok(fi_read(a.endpoint, back.data(), back.size(), nullptr, to_b, 0, key, &back));
  CHECK(a.next(&b).op_context == &back);
  CHECK((back == memory && back[2] == 'c'));

  region.reset();
  CHECK(write(0, key) == FI_EKEYREJECTED);
  CHECK((fi_cntr_read(a.counter) == 3 && fi_cntr_readerr(a.counter) == 3));
}

TEST_CASE("When a peer is killed, its words arrive and whatever waits for it fails") {
  REQUIRE(test::answer_to(test::hints()));  // libfabric keeps files of its own.
  const std::ptrdiff_t files_before = open_files();
  {
    const Station survivor;
    int names[2];
    ok(pipe(names));
    Data words = pattern(100);
    Data large = pattern(longer_than_a_ring);
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);
      const Station victim;
      ok(send(victim, victim.meet(survivor.name), words, 1));
      ok(send(victim, 0, large, 2));
      ok(send(victim, 0, large, 3));
      ok(write(names[1], victim.name.data(), FI_NAME_MAX) - FI_NAME_MAX);
      pause();
    }
    test::Name name;
    ok(read(names[0], name.data(), FI_NAME_MAX) - FI_NAME_MAX);
    const fi_addr_t victim = survivor.meet(name);
    std::vector<Data> doomed(5, large);
    Data from_anyone(1);
    ok(receive(survivor, victim, doomed[0], 2));
    ok(receive(survivor, victim, doomed[1], 9));
    ok(send(survivor, victim, doomed[2], 0));
    ok(fi_write(survivor.endpoint, large.data(), large.size(), nullptr, victim, 0, 1, &doomed[3]));
    ok(receive(survivor, FI_ADDR_UNSPEC, from_anyone, 8));
    kill(child, SIGKILL);

    std::set<void*> failed;
    for (int i = 0; i < 5; ++i) {
      if (i == 4) ok(receive(survivor, FI_ADDR_UNSPEC, doomed[4], 3));
      const fi_cq_err_entry entry = survivor.next();
      CHECK(entry.err == FI_ECONNRESET);
      failed.insert(entry.op_context);
    }
    CHECK((failed.size() == 5 && !failed.contains(&from_anyone)));
    Data in(100);
    ok(receive(survivor, victim, in, 1));
    CHECK((survivor.next().err == 0 && in == words));
    ok(receive(survivor, victim, in, 1));
    CHECK(survivor.next().err == FI_ECONNRESET);
    CHECK(send(survivor, victim, words, 0) == -FI_ECONNRESET);
    ok(fi_cancel(&survivor.endpoint->fid, &from_anyone));
    CHECK(survivor.next().err == FI_ECANCELED);
    waitpid(child, nullptr, 0);
    for (const int end : names) close(end);
  }
  CHECK(open_files() == files_before);
}

TEST_CASE("A message outlives a sender that its receiver never saw") {
  const Station receiver;
  Data data = pattern(2000);
  {
    const Station sender;
    ok(send(sender, sender.meet(receiver.name), data, 1));
  }
  Data in(2000);
  ok(receive(receiver, FI_ADDR_UNSPEC, in, 1));
  CHECK((receiver.next().err == 0 && in == data));
}

TEST_CASE_METHOD(Pair, "Threads share an endpoint that is thread safe") {
  constexpr std::uint64_t each = 20'000;
  std::vector<std::uint64_t> in(3 * each);
  std::atomic<std::uint64_t> received = 0;
  const auto work = [&](std::uint64_t tag) {
    const auto collect = [&] { b.look() ? void(++received) : std::this_thread::yield(); };
    for (std::uint64_t number = tag * each; number < (tag + 1) * each; ++number) {
      ok(fi_trecv(b.endpoint, &in[number], sizeof number, nullptr, to_a, tag, 0, nullptr));
      while (fi_tinject(a.endpoint, &number, sizeof number, to_b, tag) != 0) collect();
    }
    while (received < in.size()) collect();
  };
  {
    const std::jthread first(work, 0);
    const std::jthread second(work, 1);
    work(2);
  }
  std::vector<std::uint64_t> expected(in.size());
  std::iota(expected.begin(), expected.end(), 0);
  CHECK((in == expected));
}

TEST_CASE_METHOD(Pair, "A blocking read ends with a completion, a timeout or a signal") {
  fi_cq_tagged_entry entry{};
  CHECK(fi_cq_sread(b.queue, &entry, 1, nullptr, 2) == -FI_EAGAIN);
  CHECK(fi_cntr_wait(b.counter, 1, 2) == -FI_ETIMEDOUT);
  std::jthread other([&] { fi_cq_signal(b.queue); });
  CHECK(fi_cq_sread(b.queue, &entry, 1, nullptr, -1) == -FI_EAGAIN);
  Data nothing;
  ok(receive(b, to_a, nothing, 4));
  other = std::jthread([&] { fi_tinject(a.endpoint, nullptr, 0, to_b, 4); });
  CHECK((fi_cq_sread(b.queue, &entry, 1, nullptr, -1) == 1 && entry.tag == 4));
}
