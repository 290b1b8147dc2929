// The findings, each once for all the seeds that have it, with a button for every fix; and the
// verdict.
#pragma once

#include <QWidget>

#include "ui/pages/view_state.hpp"

class QLabel;
class QPushButton;

namespace mantissa::ui {

class FindingsPage final : public QWidget {
 public:
  /// On a slide, a warning stands alone.
  enum class Use : std::uint8_t { Page, Slide };

  explicit FindingsPage(ViewState& state, Use use = Use::Page);

 protected:
  void showEvent(QShowEvent* event) override;

 private:
  /// One run's finding, which stands for those of its kind on the other seeds.
  struct Entry {
    int run;
    std::size_t number;
    Index seeds = 1;
  };

  std::vector<Entry> entries() const;
  std::vector<Entry> worth_a_card(const std::vector<Entry>& all) const;
  QString heading_of(const Entry& entry) const;
  QString verdict_text(Index hidden) const;
  void refresh();
  QWidget* make_card(const Entry& entry);

  ViewState& state_;
  Use use_;
  /// What the cards stand for. They are kept while it holds, so that a click is never lost.
  QStringList shown_;
  std::vector<QLabel*> texts_;
  QWidget* cards_;
  QLabel* verdict_;
  QPushButton* more_seeds_;
};

}  // namespace mantissa::ui
