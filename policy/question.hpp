#pragma once

#include <optional>
#include <string>

#include "base/address.hpp"
#include "policy/refusal.hpp"

namespace weir {

struct Ruling {
  std::optional<std::string> host{};
  const Rule* rule = nullptr;
  std::optional<Refusal> refusal{};
  Passage passage = Passage::inspected;
  std::string purl{};  // where it is a package, or the URL of a package's file
  bool depends_on_date = false;
  bool depends_on_body = false;
};

struct TestResult {
  const PolicyTest& test;
  Ruling ruling;

  bool passed() const { return test.expects_allowed == !ruling.refusal; }
  std::string asked() const;
  std::string outcome() const;
  std::string complaint() const {
    return test.place + ": test failed: " + asked() + " gives " + outcome();
  }
};

bool is_askable(const Question& question);
Ruling ask(const Policy& policy, const Question& question, const FindAdvisories& find = {});

}  // namespace weir
