#pragma once

#include <memory>

#include "base/text.hpp"
#include "policy/loading/load.hpp"

namespace weir {

// Lets sandboxes on one policy share its text and its compiled form, wherever each was started.
class PolicyPool {
 public:
  struct Source {
    std::shared_ptr<const PolicySource> common;  // with the folder of whoever came first
    std::string folder;

    const PolicySource* operator->() const { return common.get(); }
    PolicySource copy() const;
  };

  explicit PolicyPool(std::shared_ptr<const Policy> ceiling) : ceiling_(std::move(ceiling)) {}

  Source share(PolicySource source);
  // Throws InputError.
  std::shared_ptr<const Policy> load(const PolicySource& source);

 private:
  std::shared_ptr<const Policy> ceiling_;
  StringMap<std::weak_ptr<const PolicySource>> sources_;
  StringMap<std::weak_ptr<const Policy>> policies_;
};

}  // namespace weir
