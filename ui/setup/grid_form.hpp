// Where a sweep's lists are typed.
#pragma once

#include <QString>
#include <QWidget>

#include "core/runs/settings.hpp"

class QComboBox;
class QLineEdit;

namespace mantissa::ui {

class GridForm final : public QWidget {
  Q_OBJECT

 public:
  GridForm();

  /// Throws `InputError` if a field does not hold what it should.
  Grid grid() const;
  void set_grid(const Grid& grid);

 Q_SIGNALS:
  void edited();

 private:
  void add_column(const QString& name, const QString& title, const QString& tooltip,
                  QWidget* control);
  QLineEdit* add_list(const QString& name, const QString& title, const QString& example);

  QLineEdit* batches_;
  QLineEdit* resolutions_;
  QLineEdit* widths_;
  QLineEdit* rates_;
  QLineEdit* pipelines_;
  QComboBox* equal_;
  Index images_ = 0;  ///< A file's, until the form is edited.
};

}  // namespace mantissa::ui
