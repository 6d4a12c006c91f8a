// Finds a race by running one test under many orders of delivery.

#include <orrery/orrery.hpp>

#include <iostream>
#include <stdexcept>

struct Deposit {
  int amount;
};
struct Balance {};

struct Account {
  void on(Deposit deposit) { balance += deposit.amount; }
  int on(Balance /*question*/) const { return balance; }
  int balance = 0;
};

struct Teller {
  // The bug: the teller answers before the deposit has arrived. It should `co_await` an `ask`.
  void on(orrery::Ref<Account> account) const { account.send(Deposit{100}); }
};

orrery::Task<> deposit_is_seen() {
  const auto account = orrery::spawn<Account>(1 % orrery::node_count());
  const auto teller = orrery::spawn<Teller>(2 % orrery::node_count());
  co_await teller.ask(account);
  if (co_await account.ask<Balance>() != 100) throw std::runtime_error("the deposit is missing");
}

int main(int argc, char** argv) {
  try {
    orrery::run_shuffled(orrery::parse_options(argc, argv), 1000, deposit_is_seen);
    std::cout << "no order of delivery broke the test\n";
  } catch (const std::exception& failure) {
    std::cout << failure.what() << '\n';
  }
}
