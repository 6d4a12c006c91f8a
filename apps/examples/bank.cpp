// Actors in brief: sending, asking, coroutine handlers, errors, monitors and timers.

#include <orrery/orrery.hpp>

#include <iostream>

using namespace std::chrono_literals;

class Account;

struct Deposit {
  int amount = 0;
};
struct Withdraw {
  int amount = 0;
};
struct Transfer {
  orrery::Ref<Account> to;
  int amount = 0;
};
struct Balance {};

class Account {
 public:
  explicit Account(int balance) : balance_(balance) {}

  void on(Deposit deposit) { balance_ += deposit.amount; }
  int on(Balance /*query*/) const { return balance_; }

  void on(Withdraw withdrawal) {
    if (withdrawal.amount > balance_) throw std::runtime_error("not enough money");
    balance_ -= withdrawal.amount;
  }

  // Until this ends the account takes no other message, so nobody sees the money in between.
  orrery::Task<> on(Transfer transfer) {
    on(Withdraw{transfer.amount});
    co_await transfer.to.ask(Deposit{transfer.amount});
  }

 private:
  int balance_;
};

orrery::Task<> bank() {
  const orrery::Ref<Account> first = orrery::spawn<Account>(0, 100);
  const orrery::Ref<Account> second = orrery::spawn<Account>(orrery::node_count() - 1, 0);

  co_await first.ask(Transfer{second, 30});
  second.send_after(1ms, Deposit{5});
  co_await orrery::quiescence();
  const auto [left, right] = co_await orrery::when_all(first.ask(Balance{}), second.ask(Balance{}));
  std::cout << left << " and " << right << '\n';

  try {
    co_await first.ask(Withdraw{1000});
  } catch (const orrery::ActorError& error) {
    std::cout << error.what() << '\n';
  }

  // Nobody waits for the answer to a send, so here the same exception ends the actor.
  orrery::Task<orrery::Down> end = first.ended();
  first.send(Withdraw{1000});
  const orrery::Down down = co_await end;
  std::cout << down.reason << '\n';
}

int main(int argc, char** argv) { return orrery::run(argc, argv, bank); }
