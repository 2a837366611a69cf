"""Programs that do wenlei's jobs with other libraries. None of them imports wenlei."""
